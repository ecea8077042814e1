import json
import signal
import subprocess
import sys
import time
import tracemalloc
import zipfile

import numpy as np
import pytest

import trainers
from algorithms import BatchSearch, make_policy
from tests.helpers import DATA, ROOT, python, random_game
from trainers.archives import write_archive
from trainers.az.buffer import Samples
from trainers.datasets import FIELDS
from uttt_env import InputError, State
from uttt_env.files import OutputFile
from uttt_env.records import GameRecord, RecordWriter

OWN = "tests.data.players.own_policies"
SEARCH = "mcts:simulations=30"


def arrays(path):
    with np.load(path) as file:
        return dict(file)


def check_rows(data):
    """Each game's rows follow one another by a legal move, and end as they say."""
    assert {name: array.dtype for name, array in data.items()} == FIELDS
    assert data["policies"].sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert not data["policies"][~data["masks"]].any()
    states = [State.from_observation(planes) for planes in data["observations"]]
    for row, state in enumerate(states):
        end = State.from_observation(data["final_observations"][row])
        assert np.flatnonzero(data["masks"][row]).tolist() == state.legal_actions()
        assert np.array_equal(
            data["final_observations"][row], end.observe(state.to_move)["observation"]
        )
        assert data["outcomes"][row] == {None: 0, state.to_move: 1}.get(end.winner, -1)
        assert data["plies_left"][row] == (end.grid() >= 0).sum() - (state.grid() >= 0).sum()
        following = end if data["plies_left"][row] == 1 else states[row + 1]
        assert following in map(state.play, state.legal_actions())


def test_a_policys_games_hold_its_search(uttt, tmp_path):
    done = uttt("dataset", SEARCH, "--out", tmp_path / "a.npz", "--games", 4, "--json")
    check_rows(data := arrays(tmp_path / "a.npz"))
    assert json.loads(done.out)["positions"] == len(data["values"])
    assert (data["plies_left"] == 1).sum() == 4
    assert (data["policies"].max(axis=1) < 1).mean() > 0.5
    assert (data["values"] != data["outcomes"]).mean() > 0.5


def test_a_seed_fixes_the_dataset_whatever_the_workers(tmp_path):
    for name, seed, workers in [("a", 0, 1), ("b", 0, 3), ("c", 1, 1)]:
        trainers.write_dataset(SEARCH, tmp_path / name, 5, seed=seed, workers=workers)
    a, b, c = (arrays(tmp_path / name)["policies"].tobytes() for name in "abc")
    assert a == b != c


def test_a_bare_callable_gives_its_moves_and_the_outcomes(tmp_path):
    trainers.write_dataset(lambda seen: seen["action_mask"].argmax(), tmp_path / "a.npz", 2)
    check_rows(data := arrays(tmp_path / "a.npz"))
    assert np.array_equal(data["policies"].argmax(axis=1), data["masks"].argmax(axis=1))
    assert np.array_equal(data["values"], data["outcomes"])


@pytest.mark.parametrize("game", ["tictactoe", "isolation", "aviary"])
def test_companion_games_have_datasets_too(tmp_path, game):
    trainers.write_dataset(make_policy("random", game=game), tmp_path / "a.npz", 3, game=game)
    data = arrays(tmp_path / "a.npz")
    assert (data["plies_left"] == 1).sum() == 3
    assert np.array_equal(data["policies"] > 0, data["masks"])


def test_records_give_the_chosen_moves_of_finished_games(tmp_path, caplog):
    states, actions = random_game(0, "most_boards")
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        writer.write(GameRecord(states[0], tuple(actions[:9]), 0, "crash"))
        writer.write(GameRecord(states[0], tuple(actions), states[-1].winner, opening=4))
    trainers.write_dataset(str(tmp_path / "games.jsonl"), tmp_path / "a.npz")
    check_rows(data := arrays(tmp_path / "a.npz"))
    assert data["policies"].argmax(axis=1).tolist() == actions[4:]
    assert "not played to the end: 1" in caplog.text
    with pytest.raises(InputError, match="holds no finished game"):
        trainers.write_dataset(tmp_path / "games.jsonl", tmp_path / "b.npz", games=1)
    assert not (tmp_path / "b.npz").exists()


def test_a_run_gives_its_replay_buffer_newest_first(tmp_path):
    quick = ["iterations=2", "selfplay.games=3", "eval.every=0", "arena.games=2"]
    run = trainers.train_az(ROOT / "configs" / "smoke.yaml", tmp_path / "run", quick).folder
    trainers.write_dataset(run, tmp_path / "all.npz")
    check_rows(data := arrays(tmp_path / "all.npz"))
    stored = [Samples.load(file, State).values for file in sorted(run.glob("replay/*"))]
    assert np.array_equal(data["values"], np.concatenate(stored[::-1]))
    trainers.write_dataset(run, tmp_path / "some.npz", games=4)
    left = arrays(tmp_path / "some.npz")["plies_left"]
    assert ((left == 1).sum(), left[-1]) == (4, 1)


def test_a_run_of_an_earlier_release_gives_what_it_stored(tmp_path, caplog):
    assert trainers.write_dataset(DATA / "az-run-v2", tmp_path / "a.npz") > 0
    assert list(arrays(tmp_path / "a.npz")) == ["observations", "masks", "policies", "values"]
    assert "has no outcomes" in caplog.text


def test_the_stored_sample_is_what_this_release_writes(tmp_path):
    trainers.write_dataset(DATA / "records" / "version1.jsonl", tmp_path / "a.npz")
    np.testing.assert_equal(arrays(tmp_path / "a.npz"), arrays(DATA / "dataset-v1.npz"))
    with zipfile.ZipFile(tmp_path / "a.npz") as archive:
        assert json.loads(archive.comment) == {
            "format": "uttt-dataset",
            "version": 1,
            "game": "uttt",
        }


def test_writing_takes_far_less_memory_than_the_arrays(tmp_path):
    pieces = ({"rows": np.full((100, 1000), number, np.int16)} for number in range(200))
    tracemalloc.start()
    assert write_archive(OutputFile(tmp_path / "a.npz"), pieces, {}) == 20_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    rows = arrays(tmp_path / "a.npz")["rows"]
    assert np.array_equal(rows[::100, -1], range(200))
    assert peak < rows.nbytes / 10


def test_a_policy_that_raises_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match=r"<lambda> failed at .*ZeroDivisionError"):
        trainers.write_dataset(lambda seen: 1 / 0, tmp_path / "a.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("random", "mine.npz", "already exists"),
        ("games.jsonl", "a.npz", "games.jsonl: no such file"),
        ("mtcs", "a.npz", "did you mean 'mcts'"),
        ("human", "a.npz", "a dataset needs a policy"),
        (DATA, "a.npz", "is not a run folder"),
        (DATA / "linear" / "run-v1", "a.npz", "linear:checkpoint="),
        (DATA / "records" / "companions1.jsonl", "a.npz", "games of both"),
    ],
)
def test_a_mistake_in_a_dataset_names_its_cause(uttt, tmp_path, monkeypatch, source, out, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.npz").write_text("mine")
    done = uttt("dataset", source, "--out", out)
    assert done.status == 2
    assert message in done.err.splitlines()[-1]
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_cloning_example_learns(tmp_path):
    trainers.write_dataset("az:checkpoint=packaged-v1,simulations=8", tmp_path / "az.npz", 30)
    done = python(ROOT / "docs" / "examples" / "clone_az.py", "az.npz", "clone", cwd=tmp_path)
    losses = [float(line.split()[-1]) for line in done.stdout.splitlines()]
    assert len(losses) == 4 and losses == sorted(set(losses), reverse=True)
    assert (tmp_path / "clone").exists()


def test_any_object_with_analyze_gives_its_analysis(tmp_path):
    trainers.write_dataset(f"py:factory={OWN}.Analyst", tmp_path / "a.npz", 2)
    check_rows(data := arrays(tmp_path / "a.npz"))
    assert set(data["values"]) == {0.25}
    assert data["policies"] == pytest.approx(data["masks"] / data["masks"].sum(1, keepdims=True))


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("Analyst,value=37", "a value from -1 to 1, or None, not 37"),
        ("Analyst,value=nan", "not nan"),
        ("Analyst,count=nan", "finite and not negative"),
        ("Faulty,fault=quit", "exited with status 0"),
    ],
)
def test_a_faulty_policy_gives_an_error_and_no_dataset(uttt, tmp_path, policy, cause):
    done = uttt("dataset", f"py:factory={OWN}.{policy}", "--out", tmp_path / "a.npz")
    assert (done.status, list(tmp_path.iterdir())) == (2, [])
    assert cause in done.err.splitlines()[-1]


def test_ctrl_c_ends_a_dataset_whose_policy_hangs(tmp_path):
    policy, pids = f"py:factory={OWN}.Faulty,fault=hang", tmp_path / "pids"
    command = ["-m", "uttt_cli", "dataset", f"{policy},pids={pids}", "--out", tmp_path / "a.npz"]
    process = subprocess.Popen([sys.executable, *command], cwd=ROOT)
    try:
        while process.poll() is None and not pids.exists():
            time.sleep(0.1)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    finally:
        process.kill()
    assert list(tmp_path.iterdir()) == [pids]


def test_the_rows_of_az_hold_its_analysis_under_some_symmetry(tmp_path):
    for name, workers in ("a", 1), ("b", 2):
        trainers.write_dataset("az:simulations=6", tmp_path / name, 34, workers=workers)
    check_rows(data := arrays(tmp_path / "a"))
    np.testing.assert_equal(data, arrays(tmp_path / "b"))
    az, used = make_policy("az:simulations=6,contempt=0"), set()
    for planes, policy, value in zip(
        data["observations"][:60], data["policies"], data["values"], strict=False
    ):
        for az._trees[0].symmetry in range(8):
            found = az.analyze(planes)
            if np.allclose([*policy, value], [*found.probabilities, found.value], atol=1e-6):
                used.add(az._trees[0].symmetry)
                break
        else:
            pytest.fail("no symmetry gives this row")
    assert len(used) == 8


def test_a_search_or_a_batched_policy_is_a_source_too(tmp_path):
    search = BatchSearch("packaged", 4, search="gumbel")
    for name, source in (
        ("a", search),
        ("b", f"py:factory={OWN}.batched,sizes={tmp_path / 'sizes'}"),
    ):
        trainers.write_dataset(source, tmp_path / name, 2)
        check_rows(arrays(tmp_path / name))


def test_a_full_disk_is_named_and_leaves_no_file(tmp_path):
    small = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2)"
    code = f"import sys, trainers.datasets, uttt_cli.main; {small}; uttt_cli.main.main()"
    done = python("-B", "-c", code, "dataset", "random", "--out", tmp_path / "a.npz")
    assert f"error: {tmp_path / 'a.npz'}: File too large" in done.stderr
    assert not list(tmp_path.iterdir())
