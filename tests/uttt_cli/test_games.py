import json

import pytest

from tests.helpers import DATA, EXAMPLE
from uttt_env import State
from uttt_env.records import GameRecord, RecordWriter, read_records

RECORDS, SAMPLES = DATA / "records/version1.jsonl", DATA / "notations"


def test_show_lists_the_games_of_a_file(uttt):
    first, second = uttt("show", RECORDS).out.splitlines()
    assert first.startswith("Game 1: mcts:simulations=800 (X) against ")
    assert first.endswith("standard rules, 48 moves, O won")
    assert second.endswith("won by forfeit (timeout)")


@pytest.mark.parametrize("ply", [0, 7, 48])
def test_show_draws_a_game_at_any_ply_in_a_form_that_it_reads(uttt, ply):
    state = list(next(read_records(RECORDS)).states())[ply]
    out = uttt("show", RECORDS, "--game-number", 1, "--ply", ply).out
    assert uttt("show", out).out == state.render_text() + "\n"


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_a_text_is_read_in_place_as_it_is_from_a_file(uttt, path):
    inline, from_file = (uttt("show", source) for source in (path.read_text(), path))
    assert (inline.status, inline.out) == (0, from_file.out)


def test_analyze_keeps_the_opener_and_the_rules_of_a_record(uttt, tmp_path):
    start = State.from_grid(State().grid(), 1, None, "most_boards")
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        writer.write(GameRecord(start, (40, 30, 0)))
    options = "--ply 1 --variation 37 --numbering boards --engine random --json"
    found = json.loads(uttt("analyze", writer.path, *options.split()).out)
    assert (found["position"], found["rules"]) == (
        start.play(40).play(31).notation(),
        "most_boards",
    )


@pytest.mark.parametrize("command", ["show", "analyze"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["games.jsonl"], "games.jsonl: No such file"),
        ([RECORDS, "--ply", 3], "holds several games; choose one with --game-number"),
        ([RECORDS, "--game-number", 5], "holds no game number 5; the last is 2"),
        ([EXAMPLE, "--ply", 1], "--ply is 1, but the game has 0 moves"),
        (["30"], "--numbering grid or --numbering boards"),
        (["30", "--numbering", "rows"], "unknown numbering"),
        ([""], "holds no games"),
    ],
    ids=range(7),
)
def test_a_mistake_gets_one_line(uttt, command, arguments, cause):
    done = uttt(command, *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
