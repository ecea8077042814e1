import dataclasses
import json
import shutil
from dataclasses import replace

import nbclient
import nbformat
import numpy as np
import pytest

from algorithms.linear import LinearModel
from algorithms.policies.linear import LinearPolicy
from tests.helpers import ROOT
from trainers import train_az, train_linear
from trainers.interpret import interpret, write_report
from uttt_env.companions.tictactoe import TicTacToe

SHORT = ["iterations=2", "selfplay.games=20", "arena.games=2", "eval.every=0"]
QUICK = {"games": 3, "simulations": 10}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run whose best policy likes the centre very much, and corners not at all."""
    folder = tmp_path_factory.mktemp("it's <b>odd")
    best = train_linear({"game": "tictactoe"}, folder, SHORT).best
    model, chosen = LinearModel.load(best), {"centre": 5.0, "corner": -1.5, "wins": 0.1}
    weights = np.array([chosen.get(name, 0) for name in model.features.moves])
    replace(model, weights=weights).save(best)
    return folder


def rows_of(finding):
    return {name: rest for name, *rest in finding.rows}


def test_weights_are_listed_from_most_liked_to_least(run):
    moves, _ = interpret(run, "weights")
    assert moves.rows[0] == ["centre", 5, "takes the centre"] and moves.rows[-1][0] == "corner"


def test_the_summary_words_the_weights_that_matter(run):
    assert {rule: odds for rule, odds, _ in interpret(run)[0].rows} == {
        "Strongly prefer a move that takes the centre.": "× 148",
        "Avoid a move that takes a corner.": "÷ 4.5",
    }


def test_a_feature_without_weight_has_no_importance(run):
    rows = rows_of(interpret(run, "importance")[0])
    _, applies, changes, shifts = rows["blocks"]
    assert applies > 0 and changes == shifts == 0
    _, applies, changes, shifts = rows["centre"]
    assert applies / 2 < changes < applies and applies / 2 < shifts < applies


def test_what_if_sweeps_a_weight_from_avoiding_to_seeking(run):
    played = rows_of(interpret(run, "what-if")[0])["centre"]
    assert played == sorted(played) and played[0] < 1 and played[-1] > 99


def test_a_trace_adds_up_to_what_the_policy_does(run):
    state = TicTacToe().play(1)
    (found,) = interpret(run, "trace", position=state.notation())
    rows, actions = rows_of(found), list(map(state.parse_move, found.columns[2:]))
    assert rows["centre"][:2] == [5, 5] and rows["Score"][1:] == [5, 0, 0, 0]
    chances = LinearPolicy(run).analyze(state).probabilities[actions]
    assert rows["Probability, %"][1:] == pytest.approx(100 * chances)


def test_evolution_shows_each_checkpoints_weights(run):
    (found,) = interpret(run, "evolution")
    saved = [LinearModel.load(path).weights[0] for path in sorted(run.glob("checkpoints/*"))]
    assert found.columns == ["Feature", "0", "1", "2"] and rows_of(found)["wins"] == saved


def test_the_worst_disagreements_are_real_mistakes(run):
    table, worst, *_ = interpret(run, "disagreements")
    ours, theirs = (worst.position.play(TicTacToe.parse_move(move)) for move in table.rows[0][1:3])

    def value(state):
        after = (-value(state.play(action)) for action in state.legal_actions())
        return max(after, default=-(state.winner is not None))

    assert value(ours) > value(theirs) or theirs.winner is not None


def test_the_notebook_runs_and_gives_the_results_that_it_came_with(
    uttt, run, tmp_path, monkeypatch
):
    done = uttt("interpret", run, "--mode", "report", "--out", tmp_path, "--games", 3, "--json")
    written, executed = (nbformat.read(json.loads(done.out)["report"], 4) for _ in range(2))
    nbformat.validate(written)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    nbclient.execute(executed, cwd=tmp_path, timeout=300)

    def results(notebook):
        outputs = [out for cell in notebook.cells for out in cell.get("outputs", ())]
        return [out.data.get("text/html", sorted(out.data)) for out in outputs if "data" in out]

    assert len(results(written)) > 20
    assert results(executed) == results(written)


def test_a_file_that_is_already_there_is_kept(uttt, run, tmp_path):
    (tmp_path / "importance.png").write_text("mine")
    for _ in range(2):
        done = uttt("interpret", run, "--mode", "Importance", "--out", tmp_path, "--games", 2)
    assert "importance-2.png" in done.out and "allows_fork" in done.out
    assert (tmp_path / "importance.png").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 2


def test_every_mode_works_on_aviary(tmp_path):
    train_linear({"game": "aviary"}, tmp_path, SHORT)
    assert {"play", "taken_points"} <= rows_of(interpret(tmp_path, "importance", **QUICK)[0]).keys()
    for mode in ("summary", "weights", "evolution", "curves", "trace", "what_if", "disagreements"):
        findings = interpret(tmp_path, mode, **QUICK)
        assert findings and all(found.rows for found in findings)


def test_curves_keep_their_significant_digits(run):
    (found,) = interpret(run, "curves")
    found = dataclasses.replace(found, rows=[["rate", 0.002, 3.14159e-7, 0.0, 1234567.0]])
    assert found.text_rows() == [["rate", "0.002", "3.142e-07", "0", "1,234,567"]]


def test_an_alphazero_run_gives_openings_and_traces(uttt, tmp_path):
    train_az({"game": "tictactoe", "checkpoint_every": 1}, tmp_path, SHORT)
    (openings,) = json.loads(uttt("interpret", tmp_path, "--json").out)["findings"]
    assert [row[0] for row in openings["rows"]] == [0, 1, 2] and openings["plot"].endswith(".png")
    (traced,) = interpret(tmp_path, "trace", position="X;XX./OO./...")
    assert (traced.rows[0][0], traced.rows[0][2]) == ("c1", 100)
    refused = uttt("interpret", tmp_path, "--mode", "weights")
    assert refused.status == 2 and "evolution, curves, trace" in refused.err

    shutil.rmtree(tmp_path / "checkpoints")
    report = write_report(tmp_path, tmp_path, **QUICK).read_text()
    assert "has no checkpoints" in report and "Training curves" in report


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--mode", "wieghts"], "did you mean 'weights'"),
        (["--mode", "trace", "--position", "O;XXX/OO./..."], "game is over"),
        (["--mode", "weights", "--position", "X;.../.../..."], "goes with the mode 'trace'"),
        (["--games", "0"], "games"),
    ],
)
def test_a_mistake_gives_one_line(uttt, run, arguments, cause):
    done = uttt("interpret", run, *arguments)
    assert done.status == 2 and cause in done.err and done.err.count("\n") == 1


def test_a_watchers_tag_stays_text_in_the_curves(uttt, tmp_path):
    train_az({"game": "tictactoe"}, tmp_path, SHORT, watcher=lambda status: {"cost in $_a_b$": 1})
    done = uttt("interpret", tmp_path, "--mode", "curves")
    assert done.status == 0 and "cost in $_a_b$" in done.out
