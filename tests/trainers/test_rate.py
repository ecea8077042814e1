import itertools
import json
import zlib
from collections import Counter

import numpy as np
import pytest

import trainers
from algorithms import make_policy, solve
from tests.helpers import ROOT, play_game
from tests.players import PLAYERS, engine
from trainers.az.evaluation import solved_endgames
from trainers.evaluation.accuracy import SOLVED, STAGES, read_solved, stage_of
from trainers.evaluation.ladder import Ladder
from trainers.evaluation.players import Player
from trainers.evaluation.rungs import RUNGS
from trainers.evaluation.statistics import expected_score
from trainers.workers import Workers
from uttt_env import InputError, State


def test_the_command_finds_a_rung_where_the_ladder_has_it(uttt):
    rung = list(RUNGS)[2]
    done = uttt("rate", f"mine={rung}", "--games", 101, "--json")
    rated = json.loads(done.out)
    assert (
        rated["low"]
        < min(rated["elo"], RUNGS[rung])
        <= max(rated["elo"], RUNGS[rung])
        < rated["high"]
    )
    assert (rated["name"], rated["games"], rated["ladder"]) == ("mine", 101, 1)
    assert sum(match["games"] for match in rated["matches"].values()) == 101
    assert sum(rated["matches"][near]["games"] for near in list(RUNGS)[1:4]) > 70
    assert rated["accuracy"] == pytest.approx(np.mean(list(rated["accuracy_by_stage"].values())))


def test_a_seed_fixes_the_rating_whatever_the_workers(uttt):
    def rate(seed, workers):
        return uttt("rate", "random", "--games", 20, "--seed", seed, "--workers", workers).out

    assert rate(0, 1) == rate(0, 3) != rate(1, 1)


@pytest.mark.parametrize("truth", [-100, 700, 1900])
def test_intervals_hold_the_truth_although_the_games_follow_the_results(truth, monkeypatch):
    rng, elos = np.random.default_rng(0), list(RUNGS.values())

    def play(self, entrant, pairings, scores):
        for rung in (max(pairing.seats) - 1 for pairing in pairings):
            scores[rung].add(float(rng.random() < expected_score(truth - elos[rung])))

    monkeypatch.setattr(Ladder, "_play", play)
    with Workers(1) as workers, Ladder(workers) as ladder:
        ratings = [ladder.place(None, 100, seed)[0] for seed in range(30)]
    assert sum(rating.low < truth < rating.high for rating in ratings) >= 26
    assert np.median([rating.high - rating.low for rating in ratings]) < 190


def test_a_callable_that_knows_the_answers_is_wholly_accurate():
    answers = dict(read_solved(SOLVED))

    def knowing(observation):
        state = State.from_observation(observation)
        return min(answers.get(state, state.legal_actions()))

    rated = trainers.rate(knowing, games=4)
    assert (rated.name, rated.accuracy) == ("knowing", 1)
    assert trainers.rate("random", games=4).accuracy < 0.4


def test_a_factory_is_rated_in_one_process_for_all_rounds(tmp_path, monkeypatch):
    monkeypatch.chdir(PLAYERS)
    spec = f"py:factory=own_policies.Faulty,fault=raise,pids={tmp_path / 'pids'}"
    with pytest.raises(InputError, match=r"failed in a game: .*KeyError"):
        trainers.rate(spec, workers=1)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "counted.py").write_text(
        "import os\n"
        "def make():\n"
        "    print(os.getpid(), file=open('made', 'a'), flush=True)\n"
        "    return lambda observation: observation['action_mask'].argmax()\n"
    )
    assert trainers.rate("py:factory=counted.make", games=12, workers=1).games == 12
    assert len(set((tmp_path / "made").read_text().split())) == 1


def test_a_policy_that_fails_only_on_a_solved_position_is_named_with_it():
    state = read_solved(SOLVED)[3][0]

    def picky(observation):
        return (
            81
            if State.from_observation(observation) == state
            else observation["action_mask"].argmax()
        )

    with pytest.raises(InputError) as error:
        trainers.rate(picky, games=2)
    assert f"picky failed at {state.notation()}: action 81" in str(error.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mtcs"], "did you mean 'mcts'"),
        (["mcts:simulatons=3"], "did you mean 'simulations'"),
        (["human"], "use `uttt play`"),
        ([engine()], "use `uttt tournament`"),
        (["random", "--games", 10**7], "less than or equal to 1000000"),
    ],
)
def test_a_mistake_in_rating_gets_one_line(uttt, arguments, message):
    done = uttt("rate", *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


def test_the_rungs_play_as_they_did_when_the_ladder_was_fitted():
    policies = [make_policy(rung, seed=0) for rung in RUNGS]
    pinned = [22, 416, 441, 375, 190, 989, 438, 593, 60, 625, 546, 944, 828]
    games = [play_game(*pair)[0] for pair in itertools.pairwise(policies)]
    assert [zlib.crc32(bytes(moves)) % 1000 for moves in games] == pinned


def test_the_manual_shows_the_ladder():
    manual = (ROOT / "docs" / "experiments.md").read_text()
    for rung, elo in RUNGS.items():
        assert f"| `{rung}` | {elo} |" in manual


def test_the_solved_positions_are_even_by_stage_and_apart_from_the_trainers():
    states = [state for state, _ in read_solved(SOLVED)]
    assert Counter(map(stage_of, states)) == dict.fromkeys(STAGES, 200)
    turned = {state.transformed(symmetry) for state in states for symmetry in range(8)}
    assert len(turned) == 8 * len(states)
    assert not turned & {state for state, _ in solved_endgames()}


def test_the_best_moves_are_those_that_keep_the_value():
    for state, best_moves in read_solved(SOLVED)[200::40]:
        values = {
            action: -solve(state.play(action), table_mem=2**20).value
            for action in state.legal_actions()
        }
        assert {move for move in values if values[move] == max(values.values())} == best_moves


def test_a_users_file_with_a_standard_name_does_not_break_a_policys_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "queue.py").write_text("raise SystemExit")
    (tmp_path / "eager.py").write_text(
        "def make(): return lambda seen: seen['action_mask'].argmax()"
    )
    with Player.of("py:factory=eager.make").open() as policy:
        assert policy(State().observe()) == 0
