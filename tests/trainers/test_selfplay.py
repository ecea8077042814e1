import itertools

import numpy as np
import pytest

from algorithms.networks.checkpoint import Network
from tests.helpers import small_network
from trainers.az.buffer import POLICY_STEPS, ReplayBuffer, Samples
from trainers.az.config import AZConfig
from trainers.az.loss import Batch
from trainers.az.selfplay import self_play
from trainers.core.config import read_layers
from trainers.workers import Workers
from uttt_env import InputError, State
from uttt_env.games.operations import DRAW

pytestmark = pytest.mark.bounds


def play(*overrides, network=None, workers=2):
    small = (
        "selfplay.games=40",
        "selfplay.parallel_games=16",
        "selfplay.simulations=16",
        "device=cpu",
    )
    config = AZConfig.from_settings(*read_layers(None, (*small, *overrides)))
    with Workers(workers) as pool:
        return self_play(network or Network.load("packaged"), config, 5, pool)


def by_game(games):
    return np.split(np.arange(games.lengths.sum()), games.lengths.cumsum()[:-1])


@pytest.mark.parametrize("search", ["puct", "gumbel"])
def test_samples_are_legal_games_with_policies_on_legal_moves(search):
    games = play(
        f"selfplay.search={search}", "selfplay.random_plies=0", "rules=standard,most_boards"
    )
    states = list(map(State.from_record, games.samples.positions))
    masks = np.array([state.observe()["action_mask"] for state in states])
    assert not games.samples.policies[masks == 0].any()
    np.testing.assert_allclose(games.samples.policies.sum(axis=1), POLICY_STEPS, rtol=0.08)
    assert [states[rows[0]].rules for rows in by_game(games)] == ["standard", "most_boards"] * 20
    assert len({states[rows[20]] for rows in by_game(games)}) > 20  # more than a group's worth
    for rows in by_game(games)[:5]:
        for row in rows[:-1]:
            assert states[row + 1] in map(states[row].play, states[row].legal_actions())


def test_only_the_chosen_plies_are_searched_deeply():
    deep = "selfplay.deep_simulations=200", "selfplay.deep_from=6", "selfplay.deep_until=8"
    samples = play("selfplay.simulations=1", *deep).samples
    plies = np.bitwise_count(samples.positions["marks"]).sum(axis=(1, 2))
    has_many_moves = (samples.policies > 0).sum(axis=1) > 1  # one simulation visits only one
    assert set(plies[has_many_moves & (plies < 20)]) == {6, 7, 8}
    assert has_many_moves[(plies >= 6) & (plies <= 8)].all()
    with pytest.raises(InputError, match="must not come after"):
        play(*deep, "selfplay.deep_from=9")


def test_outcome_targets_are_zero_for_a_draw_and_signed_for_the_mover_otherwise():
    games = play("selfplay.td_lambda=1", "selfplay.random_plies=0")
    assert set(games.results) == {0, 1, DRAW}
    for result, rows in zip(games.results, by_game(games), strict=True):
        movers = games.samples.positions["to_move"][rows]
        expected = 0 if result == DRAW else np.where(movers == result, 1, -1)
        assert (games.samples.values[rows] == expected).all()


def test_every_sample_says_whether_its_game_was_drawn():
    games = play("selfplay.random_plies=8")
    plies = np.bitwise_count(games.samples.positions["marks"]).sum(axis=(1, 2), dtype=int)
    each_game = np.split(games.samples.draws, np.flatnonzero(np.diff(plies) != 1) + 1)
    assert [set(draws) for draws in each_game] == [{result == DRAW} for result in games.results]


def test_targets_blend_search_values_by_td_lambda():
    searched, outcomes, blended = (
        play(f"selfplay.td_lambda={value}", "selfplay.random_plies=0", "selfplay.move_noise=0")
        for value in (0, 1, 0.8)
    )
    for rows in by_game(blended):
        values, count = searched.samples.values[rows], len(rows)
        expected = (
            0.2 * values @ (-0.8) ** np.arange(count)
            + 0.8**count * outcomes.samples.values[rows[0]]
        )
        assert blended.samples.values[rows[0]] == pytest.approx(expected, abs=1e-5)


def test_resnet_games_do_not_depend_on_the_workers():
    tiny = (
        "network.kind=resnet",
        "selfplay.games=8",
        "selfplay.parallel_games=4",
        "selfplay.simulations=4",
    )
    one, two = (play(*tiny, network=small_network("resnet"), workers=count) for count in (1, 2))
    assert all(map(np.array_equal, one.samples, two.samples))


def test_a_batch_holds_stored_samples_and_their_games_endings_under_one_symmetry():
    games, buffer = play("selfplay.games=4", "selfplay.random_plies=0"), ReplayBuffer(State)
    samples, images = games.samples, {}
    samples.values[:] = np.arange(len(samples.values))  # to tell them apart
    for result, rows in zip(games.results, by_game(games), strict=True):
        last = State.from_record(samples.positions[rows[-1]])
        end = State.from_record(samples.endings[rows[-1]])
        assert end.is_over and end in map(last.play, last.legal_actions())
        for row, (symmetry, moved) in itertools.product(rows, enumerate(State.action_symmetries)):
            state = State.from_record(samples.positions[row]).transformed(symmetry)
            images[row, symmetry] = {
                "observations": state.observe()["observation"],
                "masks": state.observe()["action_mask"],
                "policies": samples.policies[row][moved.argsort()] / samples.policies[row].sum(),
                "final_observations": end.transformed(symmetry).observe(state.to_move)[
                    "observation"
                ],
                "outcomes": 0 if result == DRAW else 1 if result == state.to_move else -1,
                "draws": result == DRAW,
                "plies_left": rows[-1] - row + 1,
            }
    buffer.add(1, samples, window=5)
    batch, seen = Batch(buffer.draw(200, np.random.default_rng(0)), AZConfig(), "cpu"), set()
    for at, row in enumerate(batch.values.int().tolist()):
        fits = [
            all(np.allclose(getattr(batch, name)[at], got) for name, got in images[row, n].items())
            for n in range(8)
        ]
        seen.add(fits.index(True))
    assert seen == set(range(8))


def test_noise_varies_the_moves_and_what_they_give_up_is_added_back_to_the_targets():
    def distinct_games(noise):
        settings = "random_plies=0", "noise_fraction=0", "td_lambda=0.999", f"move_noise={noise}"
        games = play(*(f"selfplay.{setting}" for setting in settings))
        first = [rows[0] for rows in by_game(games)]
        return len({each.tobytes() for each in games.samples.endings}), games.samples.values[first]

    (plain, _), (noisy, targets) = distinct_games(0), distinct_games(0.5)
    assert (plain, noisy) == (1, 40)
    assert np.mean(abs(targets) > 0.9) < 0.3  # though most of such wild games are won or lost


def test_the_buffer_grows_to_its_window_and_no_further():
    samples, buffer, kept = play("selfplay.games=1").samples, ReplayBuffer(State), []
    for iteration in range(1, 12):
        buffer.add(iteration, samples, window=4)
        kept.append(len(buffer.by_iteration))
    assert kept == [1, 2, 2, 3, 3, 4, 4, 4, 4, 4, 4]
    assert list(buffer.by_iteration) == [8, 9, 10, 11]


def test_damaged_positions_never_reach_a_kernel(tmp_path):
    samples, path = play("selfplay.games=1").samples, tmp_path / "samples.safetensors"
    samples.save(path)
    assert Samples.load(path, State).positions.tobytes() == samples.positions.tobytes()
    data = bytearray(path.read_bytes())
    data[data.index(samples.positions.tobytes()) + 2] = 200  # the forced board
    path.write_bytes(data)
    with pytest.raises(InputError, match="checksums do not match"):
        Samples.load(path, State)


def test_openings_have_each_length_and_never_end_a_game():
    games = play("selfplay.random_plies=3")
    lengths = np.diff(np.flatnonzero(games.samples.plies_left == 1), prepend=-1)
    assert set(games.lengths - lengths) == {0, 1, 2, 3}
    assert len(play("selfplay.random_plies=81").results) == 40


def test_early_moves_are_drawn_by_their_visits():
    settings = "random_plies=0", "noise_fraction=0", "move_noise=0", "sampled_plies=1", "games=200"
    games = play(*(f"selfplay.{setting}" for setting in settings))
    first = np.array([rows[0] for rows in by_game(games)])
    grids = [
        State.from_record(record).grid().ravel() for record in games.samples.positions[first + 1]
    ]
    shares = np.mean(np.array(grids) == 0, axis=0)
    np.testing.assert_allclose(shares, games.samples.policies[0] / POLICY_STEPS, atol=0.1)
    assert np.count_nonzero(shares) > 1


def test_every_target_is_a_number_even_where_the_move_was_never_tried():
    games = play("selfplay.simulations=1", "selfplay.games=100", network=small_network())
    assert (abs(games.samples.values) <= 1).all()
