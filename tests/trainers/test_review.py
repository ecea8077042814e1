import json
import random
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import trainers
from algorithms import make_policy, solve
from algorithms.search.budget import Budget
from algorithms.solvers.oracle import Oracle
from tests.helpers import DATA, RULE_SETS, python, random_game
from trainers.evaluation.judgements import judge_game
from trainers.evaluation.review import mark_of, mistakes_by_stage
from uttt_env import Analysis, InputError, Policy, State
from uttt_env.records import GameRecord, RecordWriter, parse_games

QUICK = {"policy": "az:simulations=20", "nodes": 20_000}
FLAGS = ("--policy", "az:simulations=20", "--nodes", 5000, "--workers", 1)
# O wins with hi, and loses with any other move.
ENDGAME = (
    "O;XXOXXOO@.;OOX.X.X../.OXO.X..X/O..OOO.X./XXXO..X../..X..X..X/"
    "OXO..OXOO/XOO.OXO../XX.XO..../O..OOX.X."
)


def ending(seed, rules, plies=8):
    states, actions = random_game(seed, rules)
    return GameRecord(states[-plies - 1], tuple(actions[-plies:]), states[-1].winner)


class Scripted(Policy):
    """It prefers the first legal move. `values` are for the mover, by the moves from the start."""

    def __init__(self, values):
        self.values = {
            list(parse_games(f"ee {line}")[0].states())[-1]: v for line, v in values.items()
        }

    def analyze(self, state):
        shares = state.observe()["action_mask"] / len(state.legal_actions())
        return Analysis(state.legal_actions()[0], self.values.get(state, 0.0), shares)


@pytest.mark.parametrize(
    ("before", "after", "proven", "mark"),
    [
        (0.2, 0.15, False, None),
        (0.2, 0.6, False, None),
        (0.2, 0.05, False, "inaccuracy"),
        (0.2, -0.1, False, "mistake"),
        (0.2, -0.3, False, "blunder"),
        (1, 0, True, "blunder"),
        (-1, -1, True, None),
    ],
)
def test_a_mark_says_how_much_value_was_lost(before, after, proven, mark):
    assert mark_of(before, after, proven) == mark


@pytest.mark.parametrize("rules", RULE_SETS)
def test_proven_values_and_best_moves_are_those_of_the_solver(rules):
    record = ending(3, rules)
    moves = trainers.review(record, **QUICK).moves
    states = list(record.states())
    values = [solve(state, table_mem="1M").value for state in states]
    assert all(move.proven for move in moves)
    assert [move.value_before for move in moves] == values[:-1]
    assert [-move.value_after for move in moves] == values[1:]
    for move, state in zip(moves, states, strict=False):
        best = state.play(State.parse_move(move.best))
        assert -solve(best, table_mem="1M").value == move.value_before
        assert (move.mark == "blunder") == (move.value_after < move.value_before)


def test_the_move_that_threw_away_a_proven_win_is_named():
    review = trainers.review(parse_games(f"{ENDGAME}\nhh hc")[0], **QUICK)
    move = review.decisive
    assert (move.number, move.player, move.move, move.best) == (1, 1, "hh", "hi")
    assert (move.value_before, move.value_after, review.moves[1].mark) == (1, -1, None)


@pytest.mark.parametrize(
    ("played", "values", "expected"),
    [
        ("eb", {"eb": 0.5}, ("ea", "blunder")),
        ("eb", {"eb": 0.5, "ea": 0.35}, ("ea", "inaccuracy")),
        ("eb", {"eb": 0.5, "ea": 0.5}, ("eb", None)),
        ("ea", {"ea": 0.5}, ("eb", "blunder")),
        ("ea", {"ea": 0.5, "eb": 0.6}, ("ea", None)),
    ],
)
def test_a_loss_counts_only_as_far_as_another_move_avoids_it(played, values, expected):
    move = trainers.review(parse_games(f"ee {played}")[0], Scripted(values), nodes=0).moves[1]
    assert (move.best, move.mark) == expected
    assert (move.value_after, move.proven) == (-0.5, False)


def test_the_moves_of_a_set_opening_are_nobodys_mistakes():
    record = replace(parse_games("ee eb")[0], opening=2)
    review = trainers.review(record, Scripted({"eb": 0.9}), nodes=0)
    assert ([move.mark for move in review.moves], mistakes_by_stage([review])) == ([None] * 2, {})


def test_a_review_repeats_and_blames_the_random_player():
    az, rng, state, actions = make_policy("az", seed=0), random.Random(0), State(), []
    while not state.is_over:
        actions.append(rng.choice(state.legal_actions()) if state.to_move else az(state))
        state = state.play(actions[-1])
    record = GameRecord(State(), tuple(actions), state.winner, players=("az", "random"))
    review, again = (trainers.review(record, "az:simulations=800", nodes=0) for _ in "12")
    assert review == again
    assert {move.player for move in review.moves if move.mark} == {1}
    stages = mistakes_by_stage([review])["random"]
    assert sum(counts["moves"] for counts in stages.values()) == len(actions) // 2


def test_positions_come_one_at_a_time_from_the_end_within_the_budget():
    states, actions = random_game(0)
    judged = list(judge_game(GameRecord(State(), tuple(actions)), Scripted({}), Oracle(), 50_000))
    assert [ply for ply, _ in judged] == list(reversed(range(len(states))))
    assert (judged[0][1].action, judged[1][1].proven, judged[-1][1].proven) == (None, True, False)
    assert sum(judgement.nodes for _, judgement in judged) <= 50_000 + 2001 * len(states)


def test_an_oracle_keeps_no_proof_from_other_rules():
    oracle, values = Oracle("1M"), set()
    for seed in range(12):
        position = random_game(seed)[0][-7].notation()
        states = [State.from_notation(position, rules) for rules in ("standard", "most_boards")]
        found = [oracle.solve(state, Budget()).value for state in states]
        assert found == [solve(state, table_mem="1M").value for state in states]
        values.add(found[0] == found[1])
    assert values == {True, False}


def test_a_companion_game_is_reviewed_by_minimax():
    review = trainers.review(parse_games("b2 b1 a1", game="tictactoe")[0])
    assert [move.mark for move in review.moves] == [None, "blunder", None]


def test_only_a_record_can_be_reviewed():
    with pytest.raises(InputError, match="needs a GameRecord"):
        trainers.review("games.jsonl")


def test_a_review_loads_neither_torch_nor_matplotlib():
    code = "import sys, trainers, uttt_cli.reviews; print(callable(trainers.review), *sys.modules)"
    is_callable, *loaded = python("-c", code).stdout.split()
    assert (is_callable, {"torch", "matplotlib"} & set(loaded)) == ("True", set())


def test_the_command_prints_the_marked_moves_and_the_verdict(uttt):
    assert uttt("review", f"{ENDGAME}\nhh hc", *FLAGS).out.splitlines() == [
        "Game 1: standard rules, 2 moves, X won",
        "",
        "    Move  Best  Before  After  Mark",
        "1.  O hh  hi       win   loss  blunder",
        "",
        "Exact from move 1. O threw away a proven win with 1. hh; hi keeps it.",
    ]


def test_a_file_of_odd_games_gives_json_a_table_of_players_and_a_figure(uttt, tmp_path):
    path, figure = tmp_path / "games.jsonl", tmp_path / "review.png"
    o_opens = State.from_grid(State().grid(), 1, None, "most_boards")
    with RecordWriter(path) as writer:
        writer.write(GameRecord(o_opens, (40, 30), 0, "timeout", players=("$a^", "b\x1b[2J")))
        writer.write(GameRecord(State(), (), 1, "crash"))
        writer.write(ending(3, "backend"))
    found = json.loads(uttt("review", path, *FLAGS, "--json", "--figure", figure).out)
    forfeit, empty, end = found["games"]
    assert (forfeit["rules"], [move["player"] for move in forfeit["moves"]]) == (
        "most_boards",
        [1, 0],
    )
    assert (empty["moves"], len(end["moves"])) == ([], 8)
    assert {"move", "best", "value_before", "value_after", "proven", "mark"} < set(end["moves"][0])
    assert found["players"]["$a^"]["early"]["moves"] == 1
    assert np.array(Image.open(figure)).std() > 0
    text = uttt("review", path, *FLAGS).out
    assert ("X won by forfeit (timeout)" in text, "\x1b" in text) == (True, False)
    assert "Player  Stage  Moves  Inaccuracy  Mistake  Blunder" in text
    (only,) = json.loads(uttt("review", path, *FLAGS, "--game-number", 3, "--json").out)["games"]
    assert only == end


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jsonl"], "No such file"),
        (["ee", "--game-number", 2], "no game number 2; the last is 1"),
        (["ee", "--policy", "random", "--nodes", 0], "a policy that gives values"),
        (["ee", "--policy", "human"], "answers any position by itself"),
        (["ee", "--figure", "kept.png"], "already exists"),
        (["ee", "--figure", "new.pdf"], "must end in .png"),
        ([f"{ENDGAME}\n" * 13, "--figure", "new.png"], "up to 12 games"),
        ([DATA / "records/companions1.jsonl", "--game-number", 3], "nothing hidden"),
    ],
    ids=range(8),
)
def test_a_mistake_gets_one_line_and_harms_nothing(uttt, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.png").write_text("mine")
    done = uttt("review", *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert cause in done.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept.png": "mine"}
