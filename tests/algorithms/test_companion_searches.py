import functools
import math

import numpy as np
import pytest

from algorithms import MCTSPolicy, MinimaxPolicy, make_policy
from tests.companions import isolation_moves, random_states, territory_lead
from tests.helpers import DATA, compact_inputs
from trainers.evaluation.play import play_match
from trainers.evaluation.players import Player
from trainers.workers import Workers
from uttt_env import InputError
from uttt_env.companions.aviary import Aviary
from uttt_env.companions.aviary.rules import FOOD, PLAY
from uttt_env.companions.isolation import Isolation
from uttt_env.companions.tictactoe import TicTacToe


def test_minimax_is_optimal_in_every_position_of_tictactoe():
    minimax = MinimaxPolicy(game="tictactoe")

    @functools.cache
    def value(state):
        if state.is_over:
            return 0 if state.winner is None else -1
        values = {action: -value(state.play(action)) for action in state.legal_actions()}
        found = minimax.analyze(state)
        assert values[found.action] == found.value == max(values.values())
        return found.value

    assert value(TicTacToe()) == 0 and value.cache_info().currsize == 5478


def mobility_lead(cells, own):
    return len(isolation_moves(cells, own)) - len(isolation_moves(cells, "XO".strip(own)))


@pytest.mark.parametrize(
    ("score", "lead"), [("voronoi", territory_lead), ("mobility", mobility_lead)]
)
def test_isolations_scores_agree_with_naive_versions(score, lead):
    minimax = MinimaxPolicy(1, score=score, game="isolation")
    for state in list(random_states(Isolation(), 2))[2::3]:
        after = [state.play(action) for action in state.legal_actions()]
        if after and not any(each.is_over for each in after):
            best = max(lead(each.cells(), "XO"[state.to_move]) for each in after)
            assert minimax.analyze(state).value == pytest.approx(math.tanh(best / 20), rel=0.002)


def test_ordering_saves_nodes_in_isolation_and_changes_no_value():
    state = Isolation().play(24).play(10)
    ordered, plain = (
        MinimaxPolicy(4, ordering=ordering, game="isolation", seed=0).analyze(state)
        for ordering in (True, False)
    )
    assert ordered.value == plain.value and ordered.nodes < plain.nodes


def test_mcts_beats_random_at_aviary():
    players = (Player.of(spec, game="aviary") for spec in ("mcts:simulations=40", "random"))
    with Workers(1) as workers:
        assert play_match(*players, Aviary(), 16, 0, workers, openings=0).score >= 0.75


@pytest.mark.parametrize("playout", [None, DATA / "linear" / "aviary-v1.safetensors"])
def test_mcts_does_not_peek_even_when_given_the_whole_state(playout):
    state, swapped = Aviary(num_players=3).dealt(5), Aviary(num_players=3).dealt(5)
    swapped.table.deck.reverse()
    swapped.table.hands[1:] = swapped.table.hands[:0:-1]
    mcts = MCTSPolicy(20, playout=playout, seed=0, game="aviary")
    first, *others = (mcts.analyze(shown) for shown in (state, swapped, state.observe()))
    for other in others:
        assert other.value == first.value
        assert np.array_equal(other.probabilities, first.probabilities)
    assert first.nodes == 20 and mcts(state) == first.action


def test_mcts_finds_the_last_turn_that_wins_at_aviary():
    state = Aviary().dealt(1)
    for _ in range(19):
        state = state.play(FOOD)
    found = MCTSPolicy(200, seed=0, game="aviary").analyze(state)
    assert found.action == PLAY and found.value > 0.8


def test_mcts_goes_on_at_aviary_once_its_memory_is_full():
    found = MCTSPolicy(400, memory="64K", seed=0, game="aviary").analyze(Aviary())
    assert found.nodes == 400 and found.probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("spec", "game", "cause"),
    [
        ("minimax", "aviary", "nothing hidden"),
        ("az", "aviary", "nothing hidden"),
        ("az", "isolation", "train one"),
        ("heuristic", "aviary", "use mcts"),
        ("heuristic", "tictactoe", "use mcts"),
    ],
)
def test_a_pairing_that_makes_no_sense_is_refused(spec, game, cause):
    with pytest.raises(InputError, match=cause):
        make_policy(spec, game=game)


def test_the_compact_network_sees_isolations_queens_blocks_and_moves():
    states = list(random_states(Isolation(), 1))
    inputs = compact_inputs(states)
    for state, layers in zip(states, inputs.reshape(-1, 5, 9, 8)[..., :7, :7], strict=True):
        own, other, cells = "XO"[state.to_move], "OX"[state.to_move], state.cells()
        held = [[at for at in range(49) if cells[at] == symbol] for symbol in (own, other, "#")]
        moves = [sorted(isolation_moves(cells, queen)) for queen in (own, other)]
        assert [np.flatnonzero(layer).tolist() for layer in layers] == held + moves
