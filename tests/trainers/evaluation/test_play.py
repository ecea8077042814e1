import time

import pytest

from algorithms import make_policy
from tests.players import Cards
from trainers.evaluation.pairings import paired_games
from trainers.evaluation.play import play_games, play_match
from trainers.evaluation.players import Player
from trainers.workers import Workers
from uttt_env import State
from uttt_env.errors import Failure

RANDOM = Player.of("random")


def records(entrants, pairings, count=2, group=1):
    with Workers(count) as workers:
        return [record for _, record in play_games(entrants, pairings, workers, group)]


def test_openings_differ_and_each_is_played_from_both_sides():
    games = list(paired_games(State(), 400, seed=0))
    assert len({game.opening for game in games}) == 200
    for one, other in zip(games[::2], games[1::2], strict=True):
        assert (one.opening, one.seats, other.seats) == (other.opening, (0, 1), (1, 0))


def test_each_pair_of_a_card_game_has_a_deal_of_its_own():
    deals = [game.start for game in paired_games(Cards(), 20, seed=0, plies=0)]
    assert deals[::2] == deals[1::2]
    assert len(set(deals)) == 10


def test_a_seeded_game_is_the_same_alone_after_others_or_beside_them():
    entrants = Player.of("mcts:simulations=20"), RANDOM
    pairings = list(paired_games(State(), 6, seed=3))
    alone = [records(entrants, [pairing])[0].actions for pairing in pairings]
    for count, group in ((1, 1), (3, 1), (2, 4)):
        assert [record.actions for record in records(entrants, pairings, count, group)] == alone


def test_a_policy_that_chooses_many_is_asked_about_its_games_together():
    sizes = []

    class Squad:
        def choose_many(self, states):
            sizes.append(len(states))
            return [state.legal_actions()[0] for state in states]

    with Workers(1) as workers:
        score = play_match(Player("squad", Squad), RANDOM, State(), 8, 0, workers, group=8)
    assert score.games == 8
    assert max(sizes) >= 4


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
