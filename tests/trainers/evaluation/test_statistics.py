import itertools
import math

import numpy as np
import pytest

from trainers.evaluation.rungs import RUNGS
from trainers.evaluation.statistics import (
    MatchScore,
    Ratings,
    Sprt,
    elo,
    expected_score,
    fit_rating,
)
from uttt_env import InputError


def scored(*results):
    score = MatchScore()
    for result in results:
        score.add(result)
    return score


def simulated_games(rng, expected, games, draws=0.2, decisive_openings=0.0):
    """Results that average `expected`. Some openings are won by whoever has the better side."""
    lopsided = decisive_openings * 2 * min(expected, 1 - expected)
    fair = (expected - lopsided / 2) / (1 - lopsided)
    drawn = draws * 2 * min(fair, 1 - fair)
    pairs = rng.choice(
        [1, 0.5, 0], (games // 2, 2), p=[fair - drawn / 2, drawn, 1 - fair - drawn / 2]
    )
    pairs[rng.random(games // 2) < lopsided] = 1, 0
    return pairs.ravel().tolist()


@pytest.mark.parametrize("decisive_openings", [0, 0.6])
@pytest.mark.parametrize(("lead", "games"), [(0, 20), (0, 200), (100, 100), (400, 200), (800, 100)])
def test_elo_interval_covers_the_truth_about_95_times_in_100(lead, games, decisive_openings):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        results = simulated_games(rng, expected_score(lead), games, 0.2, decisive_openings)
        low, high = scored(*results).elo_interval()
        covered += low <= lead <= high
    is_well_sampled = games >= 100 and lead <= 100
    assert 930 <= covered <= (975 if is_well_sampled else 1000)


def test_pairs_that_always_split_give_a_narrower_interval_than_pairs_that_never_do():
    split, swept = scored(*[1, 0] * 100), scored(*[1, 1, 0, 0] * 50)
    assert split.score == swept.score
    assert split.elo_interval()[1] < swept.elo_interval()[1] / 5


def test_a_clean_sweep_has_a_finite_elo_and_only_a_lower_bound_which_grows_with_the_games():
    bounds = []
    for games in (2, 20, 200):
        score = scored(*[1] * games)
        low, high = score.elo_interval()
        assert low < score.elo < high == math.inf
        assert scored(*[0] * games).elo_interval() == pytest.approx((-high, -low))
        bounds.append(low)
    assert bounds[0] < 0 < bounds[1] < bounds[2]


def test_elo_is_the_usual_logistic_scale():
    assert elo(10 / 11) == pytest.approx(400)
    assert expected_score(-400) == pytest.approx(1 / 11)


@pytest.mark.parametrize("results", [[], [1], [1] * 50, [0] * 5000, [1, 0.5, 0, 1, 1, 1] * 9])
def test_two_players_are_rated_as_their_match_is(results):
    score = scored(*results)
    first, second = (Ratings(2, {(0, 1): score}).lead(player, 1) for player in (0, 1))
    expected = (score.elo, *score.elo_interval())
    assert (first.elo, first.low, first.high) == pytest.approx(expected, abs=0.1)
    assert (second.elo, second.low, second.high) == (0, 0, 0)


def round_robin(rng, truth, games):
    matches = {
        (a, b): scored(*simulated_games(rng, expected_score(truth[a] - truth[b]), games, 0.2, 0.4))
        for a, b in itertools.combinations(range(len(truth)), 2)
    }
    return Ratings(len(truth), matches)


@pytest.mark.parametrize(
    ("truth", "games"),
    [
        ([350, -100, 80, 0], 100),
        ([2291, 1933, 1471, 1298, 0], 100),
        ([1500, 900, 700, 0], 20),
        ([1200, 600, 0], 100),
    ],
)
def test_round_robin_intervals_hold_the_truth_even_with_sweeps(truth, games):
    rng, covered = np.random.default_rng(0), []
    pairs = [*itertools.pairwise(range(len(truth))), (0, len(truth) - 1)]
    for _ in range(200):
        ratings = round_robin(rng, truth, games)
        leads = ((ratings.lead(a, b), truth[a] - truth[b]) for a, b in pairs)
        covered.append([lead.low <= true <= lead.high for lead, true in leads])
    assert np.mean(covered) >= 0.94 and np.mean(covered, axis=0).min() >= 0.92


def test_players_near_each_other_keep_a_tight_difference_above_a_swept_one():
    ratings = round_robin(np.random.default_rng(2), [2291, 1933, 1471, 1298, 0], 100)
    assert ratings.lead(2, 4).high == math.inf
    assert ratings.lead(2, 3).high - ratings.lead(2, 3).low < 150


def test_a_ladder_of_clean_sweeps_is_rated_in_order():
    sweep = scored(*[1] * 1000)
    ratings = Ratings(8, dict.fromkeys(itertools.combinations(range(8), 2), sweep))
    leads = [ratings.lead(player, player + 1) for player in range(7)]
    assert all(400 < lead.low < lead.elo < lead.high == math.inf for lead in leads)


@pytest.mark.parametrize("lines", [1, 3, 20])
@pytest.mark.parametrize("lead", [0, 150])
def test_intervals_hold_for_players_that_repeat_their_games(lead, lines):
    """The players only ever reach so many pairs of games, which chance picked among all."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        results, score = simulated_games(rng, expected_score(lead), 2 * lines), MatchScore()
        for line in rng.integers(lines, size=50):
            for game in 2 * line, 2 * line + 1:
                score.add(results[game], game)
        low, high = score.elo_interval()
        covered += low <= lead <= high
    assert covered >= 0.93 * 400


def test_one_repeated_pair_never_decides_the_sprt():
    score = MatchScore()
    for game in range(2000):
        score.add(1, game % 2)
        assert Sprt(0, 60).verdict(score) is None
    assert score.repeats == 1998


@pytest.mark.parametrize("truth", [-600, 100, 1500, 2900])
def test_an_interval_among_known_opponents_holds_even_beyond_them(truth):
    rng, covered = np.random.default_rng(0), 0
    rungs = sorted(RUNGS.values(), key=lambda elo: abs(elo - truth))[:3]
    for _ in range(300):
        games = (simulated_games(rng, expected_score(truth - elo), 30) for elo in rungs)
        rating = fit_rating([(elo, scored(*got)) for elo, got in zip(rungs, games, strict=True)])
        covered += rating.low <= truth <= rating.high
    assert covered >= 0.93 * 300


@pytest.mark.parametrize(("lead", "right"), [(0, "H0"), (60, "H1")])
def test_sprt_errs_about_5_times_in_100_at_its_bounds(lead, right):
    rng, test, verdicts = np.random.default_rng(1), Sprt(0, 60), []
    for _ in range(400):
        score = MatchScore()
        for result in simulated_games(rng, expected_score(lead), 2000, 0.2, 0.3):
            score.add(result)
            if score.games % 2 == 0 and test.verdict(score):
                break
        verdicts.append(test.verdict(score))
    assert 0.92 <= verdicts.count(right) / 400 <= 0.985


@pytest.mark.parametrize("bounds", [(20, 0), (5, 5), (0, math.inf), (math.nan, 1)])
def test_sprt_refuses_bounds_that_it_cannot_tell_apart(bounds):
    with pytest.raises(InputError, match="a lower and then a higher Elo"):
        Sprt(*bounds)


def test_a_rating_against_one_known_opponent_is_the_matchs_own_moved_by_its_elo():
    score = scored(*simulated_games(np.random.default_rng(0), 0.7, 100))
    rating = fit_rating([(1500, score)])
    expected = [1500 + lead for lead in (score.elo, *score.elo_interval())]
    assert [rating.elo, rating.low, rating.high] == pytest.approx(expected, abs=0.1)
