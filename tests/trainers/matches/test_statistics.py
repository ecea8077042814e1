import itertools
import math

import numpy as np
import pytest

from trainers.matches.ratings import fit_rating, fit_ratings
from trainers.matches.score import MatchScore, elo, expected_score
from trainers.matches.sprt import Sprt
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


def test_a_clean_sweep_has_a_finite_elo_whose_lower_bound_grows_with_the_games():
    bounds = []
    for games in (2, 20, 200):
        score = scored(*[1] * games)
        low, high = score.elo_interval()
        assert low < score.elo < high < math.inf
        assert scored(*[0] * games).elo_interval() == pytest.approx((-high, -low))
        bounds.append(low)
    assert bounds[0] < 0 < bounds[1] < bounds[2]


def test_elo_is_the_usual_logistic_scale():
    assert elo(10 / 11) == pytest.approx(400)
    assert expected_score(-400) == pytest.approx(1 / 11)


@pytest.mark.parametrize("results", [[], [1], [1] * 50, [0] * 5000, [1, 0.5, 0, 1, 1, 1] * 9])
def test_two_players_are_rated_as_their_match_is(results):
    score = scored(*results)
    first, second = fit_ratings(2, {(0, 1): score})
    expected = (score.elo, *score.elo_interval())
    assert (first.elo, first.low, first.high) == pytest.approx(expected, abs=0.1)
    assert (second.elo, second.low, second.high) == (0, 0, 0)


def test_round_robin_intervals_cover_the_truth_about_95_times_in_100():
    rng, truth, covered = np.random.default_rng(0), [350, -100, 80, 0], []
    for _ in range(150):
        matches = {
            (a, b): scored(
                *simulated_games(rng, expected_score(truth[a] - truth[b]), 100, 0.2, 0.4)
            )
            for a, b in itertools.combinations(range(4), 2)
        }
        ratings = zip(fit_ratings(4, matches)[:-1], truth, strict=False)
        covered += [rating.low <= true <= rating.high for rating, true in ratings]
    assert 0.92 <= np.mean(covered) <= 0.985


def test_a_ladder_of_clean_sweeps_is_rated_in_order():
    sweep = scored(*[1] * 1000)
    ratings = fit_ratings(8, dict.fromkeys(itertools.combinations(range(8), 2), sweep))
    assert all(a.elo > b.elo + 400 for a, b in itertools.pairwise(ratings))
    assert all(0 < rating.low < rating.elo < rating.high < 20_000 for rating in ratings[:-1])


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
