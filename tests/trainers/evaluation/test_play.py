import functools
import time
from dataclasses import replace

import numpy as np
import pytest

import trainers
from algorithms import BatchSearch, make_policy
from tests.players import Cards
from trainers.evaluation.pairings import paired_games
from trainers.evaluation.play import play_games, play_match
from trainers.evaluation.players import Player
from trainers.evaluation.rungs import RUNGS
from trainers.tournament import Plan, run_tournament
from trainers.workers import Workers
from uttt_env import State, States
from uttt_env.errors import Failure

RANDOM = Player.of("random")


def records(entrants, pairings, count=2):
    with Workers(count) as workers:
        return [record for _, record in play_games(entrants, pairings, workers)]


def test_openings_differ_and_each_is_played_from_both_sides():
    games = list(paired_games(State(), 400, seed=0))
    assert len({game.opening for game in games}) == 200
    for one, other in zip(games[::2], games[1::2], strict=True):
        assert (one.opening, one.seats, other.seats) == (other.opening, (0, 1), (1, 0))


def test_each_pair_of_a_card_game_has_a_deal_of_its_own():
    deals = [game.start for game in paired_games(Cards(), 20, seed=0, openings=0)]
    assert deals[::2] == deals[1::2]
    assert len(set(deals)) == 10


def test_a_seeded_game_is_the_same_alone_or_after_others():
    entrants = Player.of("mcts:simulations=20"), RANDOM
    pairings = list(paired_games(State(), 6, seed=3))
    alone = [records(entrants, [pairing])[0].actions for pairing in pairings]
    for count in 1, 3:
        assert [record.actions for record in records(entrants, pairings, count)] == alone


class Batched:
    """Plays its first legal move, but fails if it is shown the position `fatal`."""

    batched = True

    def __init__(self, fatal=None, fault=lambda actions, row: 1 / 0):
        self.sizes, self.seeds, self.fatal, self.fault = [], [], fatal, fault

    def __call__(self, seen):
        self.sizes.append(len(seen["action_mask"]))
        states, actions = (
            list(States.from_observations(seen["observation"])),
            seen["action_mask"].argmax(axis=1),
        )
        if self.fatal in states:
            self.fault(actions, states.index(self.fatal))
        return actions

    def reset(self, seed):
        self.seeds.append(seed)


def first_move(observation):
    return observation["action_mask"].argmax()


@pytest.mark.parametrize("opponent", ["az:simulations=20", "mcts:simulations=20"])
def test_a_batched_policy_is_given_batches_and_plays_the_games_that_it_would_alone(opponent):
    policy, pairings = Batched(), list(paired_games(State(), 40, seed=3))
    together = records((Player.of(policy).tried(), Player.of(opponent)), pairings, 1)
    alone = records((Player.of(first_move), Player.of(opponent)), pairings, 1)
    assert [game.actions for game in together] == [game.actions for game in alone]
    assert max(policy.sizes) >= 16 and len(policy.seeds) == 2


@pytest.mark.parametrize("opponent", [first_move, "mcts:seconds=0.001"])
def test_a_plain_callable_or_a_long_search_is_in_one_game_at_a_time(opponent):
    policy = Batched()
    records((Player.of(policy).tried(), Player.of(opponent)), paired_games(State(), 4, 0), 1)
    assert set(policy.sizes) == {1}


@pytest.mark.parametrize(
    ("fault", "ending"),
    [
        (lambda actions, row: 1 / 0, "crash"),
        (lambda actions, row: actions.put(row, 81), "illegal"),
        (lambda actions, row: time.sleep(0.9), "timeout"),
    ],
)
def test_a_batched_policy_forfeits_only_the_game_in_which_it_fails(fault, ending):
    pairings = list(paired_games(State(), 4, seed=0))
    fatal = functools.reduce(State.play, pairings[2].opening, State())
    faulty = replace(Player.of(Batched(fatal, fault)).tried(), move_timeout=0.4)
    endings = [game.ending for game in records((faulty, RANDOM), pairings, 1)]
    assert endings == ["normal", "normal", ending, "normal"]


def test_rate_and_tournaments_give_batches_to_a_factorys_policy_too(tmp_path):
    spec = f"py:factory=tests.data.players.own_policies.batched,sizes={tmp_path / 'sizes'}"
    ours, plain = trainers.rate(spec, 60), trainers.rate(first_move, 60)
    assert (ours.elo, ours.accuracy) == (plain.elo, plain.accuracy)
    sizes = list(map(int, (tmp_path / "sizes").read_text().split()))
    assert np.mean(sizes) > 3 and max(sizes) == 32
    (tmp_path / "sizes").unlink()
    run_tournament(Plan([spec, "random"], games=20))
    assert max(map(int, (tmp_path / "sizes").read_text().split())) >= 10


def test_a_search_is_a_player():
    rated = trainers.rate(BatchSearch("packaged-v1", 0), 100)
    assert rated.low < RUNGS["az:checkpoint=packaged-v1,contempt=0,simulations=0"] < rated.high


def slow(observation):
    time.sleep(0.05)
    return observation["action_mask"].argmax()


@pytest.mark.parametrize(
    ("policy", "ending", "note"),
    [
        (lambda observation: 1 / 0, "crash", "ZeroDivisionError"),
        (lambda observation: 81, "illegal", "not in 0..80"),
        (lambda observation: observation["action_mask"].argmin(), "illegal", "is not legal"),
        (slow, "timeout", "within 0.04 s"),
    ],
)
def test_a_faulty_policy_forfeits_in_either_seat(policy, ending, note):
    faulty = Player("faulty", lambda: policy, 0.04 if ending == "timeout" else None)
    games = records((faulty, RANDOM), paired_games(State(), 2, seed=0))
    assert [(game.winner, game.ending) for game in games] == [(1, ending), (0, ending)]
    assert all(note in game.note for game in games)


def test_an_endless_search_is_cut_short_at_the_move_timeout():
    endless = Player("endless", lambda: make_policy("mcts:seconds=1h,memory=1M"), 0.05)
    (game,) = records((endless, RANDOM), paired_games(State(), 1, seed=0))
    assert (game.winner, game.ending) == (1, "timeout")


def test_stopping_a_match_is_not_mistaken_for_a_timeout():
    endless = Player("endless", lambda: make_policy("mcts:seconds=1h,memory=1M"), 3600)

    def interrupted():
        yield from paired_games(State(), 2, seed=0)
        time.sleep(0.2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        records((endless, RANDOM), interrupted())


def test_a_forfeit_does_not_pass_for_strength_in_a_plain_match():
    broken = Player("broken", lambda: lambda observation: 1 / 0)
    with Workers(1) as workers, pytest.raises(Failure, match="ZeroDivisionError"):
        play_match(RANDOM, broken, State(), 2, 0, workers)
