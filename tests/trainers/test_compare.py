import csv
import itertools
import json
import math
import ntpath
import shutil
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

import trainers
from algorithms.networks.checkpoint import Network
from tests.helpers import DATA, ROOT
from tests.players import PLAYERS
from trainers.az.config import AZConfig
from trainers.comparison import report
from trainers.comparison.curves import Point, lead, mean_point, student_95
from trainers.comparison.groups import StoredRun, grouped
from trainers.core.folder import numbered_files, saved_config
from trainers.core.start import untrained_network
from trainers.evaluation.ladder import Ladder
from trainers.evaluation.statistics import Rating
from uttt_env import InputError, State

SMOKE = ROOT / "configs" / "smoke.yaml"
QUICK = ["iterations=2", "eval.every=0", "arena.games=2", "checkpoint_every=1"]
LINEAR = [*QUICK, "selfplay.games=20"]


def sets(overrides):
    return [word for override in overrides for word in ("--set", override)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    for seed in range(2):
        trainers.train_linear(None, folder / "plain" / f"seed-{seed}", [*LINEAR, f"seed={seed}"])
    trainers.train_linear(None, folder / "damped", [*LINEAR, "learner.damping=9"])
    gated = ["arena.gating=true", "arena.promote_at=1", "arena.games=16"]
    trainers.train_az(SMOKE, folder / "gated", [*QUICK, *gated])
    return folder


@pytest.fixture
def runs(trained, tmp_path, monkeypatch):
    """A copy of the runs, as the working folder."""
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "runs"))
    return tmp_path / "runs"


@pytest.fixture
def rated(monkeypatch):
    """The policies that were placed on the ladder, which here plays no games."""
    policies = []

    def place(self, entrant, games, seed):
        policies.append(entrant.make())
        return Rating(len(policies), 0, 99), {}

    monkeypatch.setattr(Ladder, "place", place)
    return policies


def test_the_command_groups_seeds_and_writes_curves_that_agree(uttt, runs):
    done = uttt("compare", "plain", "damped", "gated", "--out", "out", "--games", 4, "--json")
    groups = json.loads(done.out)["groups"]
    assert [(group["name"], len(group["runs"]), group["simulations"]) for group in groups] == [
        ("linear learner.damping=0.05", 2, 0),
        ("linear learner.damping=9.0", 1, 0),
        ("az", 1, 32),
    ]
    mean, seeds = groups[0]["points"], [run["points"] for run in groups[0]["runs"]]
    assert [(point["iteration"], point["games"]) for point in mean] == [(0, 0), (1, 20), (2, 40)]
    assert 0 == mean[0]["seconds"] < mean[1]["seconds"] < mean[2]["seconds"]
    assert mean[2]["elo"] == pytest.approx(np.mean([points[2]["elo"] for points in seeds]))
    with (runs / "out" / "curves.csv").open(newline="") as file:
        elos = [float(row["elo"]) for row in csv.DictReader(file)]
    assert elos == [round(point["elo"], 1) for group in groups for point in group["points"]]
    with Image.open(runs / "out" / "curves.png") as figure:
        assert figure.format == "PNG"
    assert (runs / "out" / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert "<!-- az (1 seed, 32 simulations) -->" in (runs / "out" / "curves.svg").read_text()
    ends = [group["points"][-1]["elo"] for group in groups]
    assert json.loads(done.out)["differences"] == [
        {"name": group["name"], "elo": pytest.approx(end - ends[0]), "low": None, "high": None}
        for group, end in zip(groups[1:], ends[1:], strict=True)
    ]


def test_the_command_ends_with_each_groups_lead_and_no_warning(uttt, runs, monkeypatch, caplog):
    def place(self, entrant, games, seed):
        elo = 900 if "far" in entrant.name else 500
        return Rating(elo, elo - 20, elo + 20), {}

    monkeypatch.setattr(Ladder, "place", place)
    for name in "far", "near":
        shutil.copytree("plain", name)
    trainers.train_linear(None, "damped", ["iterations=3"])
    done = uttt(
        "compare", "A=plain", "_b $x_1_2$=far", "lr=1=near", "One seed=damped", "--out", "o"
    )
    assert done.out.splitlines()[-4:] == [
        "Final lead over A, with a 95% interval over seeds:",
        "  _b $x_1_2$: +400 Elo (+270 to +530), ahead",
        "  lr=1: +0 Elo (-130 to +130), too few seeds to tell",
        "  One seed: +0 Elo (open to open), too few seeds to tell",
    ]
    assert "<!-- _b $x_1_2$ (2 seeds) -->" in (runs / "o" / "curves.svg").read_text()
    assert not caplog.text


def test_a_label_joins_runs_and_a_folders_own_name_is_never_split(runs, rated):
    shutil.copytree("damped", "a=plain")
    arguments = ["Both=plain/seed-0", "Both=plain/seed-1", "a=plain"]
    assert [(group.name, len(group.runs)) for group in trainers.compare(arguments)] == [
        ("Both", 2),
        ("learner.damping=9.0", 1),
    ]
    names = [group.name for group in trainers.compare(["All=plain", "All=damped"])]
    assert names == ["All: learner.damping=0.05", "All: learner.damping=9.0"]


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        (
            [{}, {"code.loss": "idea.loss"}, {"code.module": "idea.Net", "network.kind": "custom"}],
            ["baseline", "loss=idea.loss", "module=idea.Net"],
        ),
        ([{}, {"code.loss": "a", "code.module": "B"}], ["baseline", "module=B loss=a"]),
        ([{}, {"a": "1"}, {"b": "1"}, {"c": "1"}], ["baseline", "a=1", "b=1", "c=1"]),
        (
            [{}, {"a": "1", "b": "1", "c": "1"}, {"a": "1", "b": "1", "c": "2"}],
            ["baseline", "c=1 a=1 and 1 more", "c=2 a=1 and 1 more"],
        ),
    ],
)
def test_a_name_says_what_differs_in_a_few_words(changes, names):
    base = dict.fromkeys("abc", "0") | {"network.kind": "pattern"}
    base |= dict.fromkeys(["code.module", "code.loss"], "null")
    assert list(grouped([StoredRun(Path(), "", "az", 0, base | each) for each in changes])) == names


def test_a_group_is_rated_at_the_same_iterations_in_every_seed(runs, rated, caplog):
    for seed, iterations in enumerate([20, 20, 5]):
        settings = [*LINEAR, f"seed={seed}", f"iterations={iterations}", "checkpoint_every=2"]
        trainers.train_linear(None, f"uneven/{seed}", settings)
    (group,) = trainers.compare("Uneven=uneven")
    for curve in group, *group.runs:
        assert [point.iteration for point in curve.points] == [0, 2, 4]
    trainers.train_linear(None, "uneven/3", [*settings, "seed=3", "iterations=1"])
    uneven, even = trainers.compare(["Uneven=uneven", "plain"])
    assert len(uneven.runs) == 3 and "3 is left out" in caplog.text
    assert (even.lead_over(uneven).low, even.lead_over(uneven).high) == (-math.inf, math.inf)


def test_seeds_of_two_releases_form_one_group(tmp_path, rated):
    for seed, sample in enumerate(["az-run-v4", "az-run-v5"]):
        config = shutil.copytree(DATA / sample, tmp_path / sample) / "config.yaml"
        games = ["32", "null"][seed]
        text = config.read_text().replace("parallel_games: 8", f"parallel_games: {games}")
        config.write_text(text.replace("seed: 0", f"seed: {seed}"))
    assert [len(group.runs) for group in trainers.compare(tmp_path)] == [2]


def test_seeds_that_spent_one_time_limit_end_where_each_did(runs, rated, monkeypatch):
    for seed, tick in enumerate([1, 2]):
        clock = SimpleNamespace(monotonic=itertools.count(step=tick).__next__)
        monkeypatch.setattr("trainers.core.run.time", clock)
        settings = [*LINEAR, f"seed={seed}", "iterations=99", "time_limit=20", "checkpoint_every=3"]
        trainers.train_linear(None, f"timed/{seed}", settings)
    (group,) = trainers.compare("timed")
    ends = [run.points[-1] for run in group.runs]
    assert ends[0].iteration > ends[1].iteration and min(end.seconds for end in ends) >= 20


def test_a_record_names_a_run_on_another_drive_in_full(monkeypatch):
    class OnWindows(PureWindowsPath):
        def resolve(self):
            return self

    monkeypatch.setattr(report, "Path", OnWindows)
    monkeypatch.setattr(report, "os", SimpleNamespace(path=ntpath))
    runs = [OnWindows("C:/runs/a"), OnWindows("D:/runs/b")]
    assert report._relative(runs, OnWindows("C:/runs/out")) == ["../a", "D:/runs/b"]


def test_checkpoints_start_untrained_and_follow_the_learner_past_a_shut_gate(runs):
    files = numbered_files(runs / "gated")
    untrained = untrained_network(saved_config(runs / "gated", AZConfig)).tensors
    assert list(files) == [0, 1, 2]
    assert all(
        np.array_equal(got, untrained[name]) for name, got in Network.load(files[0]).tensors.items()
    )
    assert (runs / "gated" / "best.safetensors").read_bytes() == files[0].read_bytes()
    assert len({file.read_bytes() for file in files.values()}) == 3


def test_ratings_are_kept_until_something_that_they_rest_on_changes(runs, rated):
    first = trainers.compare("damped", "out")
    assert (trainers.compare(["damped"], "elsewhere"), len(rated)) == (first, 3)
    min((runs / "damped" / "ratings").iterdir()).write_text('{"elo": ')
    shutil.copy("plain/seed-1/checkpoints/000002.safetensors", "damped/checkpoints")
    trainers.compare("damped")
    assert len(rated) == 5
    trainers.compare("damped", games=6, points=2)
    assert len(rated) == 7


def test_a_new_search_outdates_only_the_ratings_that_searched(tmp_path, rated, monkeypatch):
    run = shutil.copytree(DATA / "az-run-v3", tmp_path / "run")
    for version in (2, 3):
        monkeypatch.setattr("trainers.comparison.checkpoints.SEARCH_VERSION", version)
        for simulations in (0, 2):
            trainers.compare(run, games=2, simulations=simulations)
    assert len(rated) == 4 + 2


@pytest.mark.parametrize("sample", ["comparison-v1", "comparison-v2"])
def test_a_stored_comparison_and_its_ratings_are_read_again(tmp_path, rated, sample):
    shutil.copytree(DATA / sample, tmp_path, dirs_exist_ok=True)
    (stored,) = json.loads((tmp_path / "out" / "comparison.json").read_text())["groups"]
    (group,) = trainers.compare(tmp_path / "run", tmp_path / "out", games=4)
    assert [point.elo for point in group.points] == [point["elo"] for point in stored["points"]]
    assert not rated


@pytest.mark.parametrize("sample", ["az-run-v1", "az-run-v2", "az-run-v3"])
def test_runs_of_earlier_releases_get_curves_from_the_untrained_network(tmp_path, sample):
    run = shutil.copytree(DATA / sample, tmp_path / "run")
    start, end = trainers.compare(run, games=2)[0].points
    assert (start.iteration, start.games, start.seconds) == (0, 0, 0)
    assert min(end.iteration, end.games, end.seconds) > 0
    assert 0 not in numbered_files(run)


def test_a_run_without_checkpoints_or_events_still_has_both_ends(runs, rated):
    shutil.rmtree("damped/checkpoints")
    min(runs.glob("damped/events.*")).unlink()
    assert [point.games for point in trainers.compare("damped")[0].points] == [0, 40]
    assert np.ptp(rated[0].analyze(State()).probabilities) == 0


def test_another_trainers_networks_play_without_search(runs, rated):
    marker = runs / "gated" / "run.json"
    marker.write_text(marker.read_text().replace('"az"', '"other"'))
    (runs / "gated" / "config.yaml").write_text("\ufeffSeed: 3\r\nclip: 0.2\r\n", "utf-8")
    (group,) = trainers.compare("gated")
    assert (group.name, group.simulations, group.runs[0].seed, len(rated)) == ("other", 0, 3, 3)
    assert trainers.compare("gated", simulations=8)[0].simulations == 8


def test_a_runs_own_module_runs_only_if_the_caller_names_it(tmp_path, monkeypatch, rated):
    monkeypatch.syspath_prepend(PLAYERS)
    small = ["iterations=1", "selfplay.games=2", "selfplay.simulations=2", "arena.simulations=1"]
    trainers.train_az(SMOKE, tmp_path, [*QUICK, *small], module="own_training.Net")
    with pytest.raises(InputError, match="give it again with --module"):
        trainers.compare(tmp_path)
    trainers.compare(tmp_path, modules=["unused.Other", "own_training:Net"])
    assert len(rated) == 2


def test_the_same_seed_twice_makes_two_groups_and_the_same_folder_one(runs, rated):
    shutil.copytree("damped", "_$again^$")
    groups = trainers.compare(["damped", runs / "damped", "_$again^$"], "out")
    assert [group.name for group in groups] == ["linear (damped)", "linear (_$again^$)"]


def test_only_an_earlier_comparison_of_the_same_runs_is_replaced(runs, rated):
    trainers.compare("plain/seed-0", "out")
    trainers.compare("plain", "out")
    before = (runs / "out" / "curves.csv").read_bytes()
    with pytest.raises(InputError, match=r"with another run, \.\./plain/seed-0"):
        trainers.compare("damped", "out")
    (runs / "out" / "comparison.json").unlink()
    with pytest.raises(InputError, match=r"curves\.csv already exists"):
        trainers.compare("plain", "out")
    assert (runs / "out" / "curves.csv").read_bytes() == before


def test_a_mistake_in_comparing_gets_one_line_and_writes_nothing(uttt, runs):
    trainers.train_linear(None, "small", [*LINEAR, "game=tictactoe"])
    (runs / "damped" / "state.safetensors").unlink()
    for arguments, message in [
        (["missing"], "missing: no such folder"),
        (["gated/replay"], "is not a run folder"),
        (["plain", "small"], "runs of different games"),
        (["small", "--game", "isolation"], "plays tictactoe, not isolation"),
        (["damped"], "has not finished an iteration"),
        (["plain", "--points", 1], "'points' should be greater than or equal to 2"),
    ]:
        done = uttt("compare", *arguments, "--out", "out")
        assert (done.status, done.err.count("\n"), (runs / "out").exists()) == (2, 1, False)
        assert message in done.err


@pytest.mark.parametrize(("freedom", "point"), [(1, 12.706), (2, 4.303), (9, 2.262), (999, 1.962)])
def test_students_t_is_that_of_the_tables(freedom, point):
    assert student_95(freedom) == pytest.approx(point, abs=0.001)


def ended_at(elos, noise=30):
    return [Point(5, 50, 5, elo, elo - noise, elo + noise) for elo in elos]


def test_a_mean_has_the_seeds_interval_and_at_least_the_ratings_noise():
    assert mean_point(ended_at([100, 200, 300])).high == pytest.approx(
        200 + 430.3 / 3**0.5, abs=0.1
    )
    assert mean_point(ended_at([0, 0, 0])).high == pytest.approx(30 / 3**0.5)
    assert lead(ended_at([5, 5], math.inf), ended_at([0, 0])) == Rating(5, -math.inf, math.inf)


@pytest.mark.parametrize("seeds", [(2, 2), (3, 3), (2, 10), (3, 5)])
@pytest.mark.parametrize("spreads", [(0, 0), (50, 50), (100, 0), (400, 10)])
def test_intervals_over_seeds_hold_the_truth(seeds, spreads):
    rng, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(600):
        ours, theirs = (
            ended_at(rng.normal(0, math.hypot(spread, 35), count), 1.96 * 35)
            for count, spread in zip(seeds, spreads, strict=True)
        )
        covered += [each.low <= 0 <= each.high for each in (lead(ours, theirs), mean_point(ours))]
    assert covered.min() >= 0.93 * 600


def test_seeds_train_the_runs_that_single_commands_would_and_resume(uttt, runs):
    arguments = "train-linear", *sets(LINEAR), "--run-dir", "again"
    assert "uttt compare again --out" in uttt(*arguments, "--seeds", "1").out
    result = json.loads(uttt(*arguments, "--seeds", "0, 1,", "--json").out)
    assert [run["games"] for run in result["runs"]] == [40, 40]
    for name in ("seed-0", "seed-1"):
        ours, theirs = (numbered_files(runs / folder / name)[2] for folder in ("again", "plain"))
        assert ours.read_bytes() == theirs.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seeds", "0,x"], "'--seeds' should be a valid integer"),
        (["--seeds", ","], "as in 0,1,2"),
        (["--seeds", "0", "--set", "Seed=1"], "both set the seed"),
        (["--seeds", "0", "--run-dir", "gated"], "gated is a run"),
    ],
)
def test_a_mistake_in_seeds_gets_one_line(uttt, runs, arguments, message):
    done = uttt("train-az", *arguments)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert message in done.err


def test_a_run_has_its_row_in_the_hparams_table(trained):
    events = EventAccumulator(str(trained / "gated")).Reload()
    content = events.PluginTagToContent(metadata.PLUGIN_NAME)[metadata.SESSION_START_INFO_TAG]
    row = metadata.parse_session_start_info_plugin_data(content).hparams
    assert row["network.hidden"].number_value == 128
    assert row["arena.gating"].bool_value
    assert "time_limit" not in row  # since a column must hold one type
    assert not metadata.parse_session_start_info_plugin_data(content).group_name  # so, its folder
