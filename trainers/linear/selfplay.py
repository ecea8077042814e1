"""The linear policy against itself: in a kernel for board games, and in Python for any other."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from algorithms.games.features import MAX_FEATURES, Choice, move_features, state_features
from algorithms.linear import LinearModel, draw, pick, write_chances
from uttt_env.games.operations import MAX_ACTIONS, MAX_PLIES, ONGOING, outcome, play
from uttt_env.games.state import BoardState, GameState
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.kernels.intrinsics import copy_of, scratch
from uttt_env.kernels.rng import derive_seed, new_rng

_BATCH = 250  # games between chances to notice Ctrl-C


class Experience(NamedTuple):
    """One row a decision."""

    gradients: Array  # [decision, move feature]: of the log probability of the move played
    states: Array  # [decision, state feature]
    neg_log_probs: Array  # minus that log probability
    results: Array  # 1, 0 or -1: how the game ended for the mover


class Decision(NamedTuple):
    state: GameState
    choice: Choice
    chances: Array  # [legal action]
    chosen: int  # an index into those


def self_play(model: LinearModel, start: GameState, games: int, seed: int) -> Experience:
    batches = [
        _play_batch(model, start, min(_BATCH, games - first), derive_seed(seed, first))
        for first in range(0, games, _BATCH)
    ]
    return Experience(*map(np.concatenate, zip(*batches, strict=True)))


def sample_games(
    model: LinearModel, start: GameState, games: int, seed: int
) -> Iterator[tuple[list[Decision], GameState]]:
    """Each game's decisions, and its end."""
    rng = np.random.default_rng(seed)
    for _ in range(games):
        state, decisions = start.dealt(int(rng.integers(2**63))), []
        while not state.is_over:
            choice = model.features.describe(state)
            chances = model.chances(choice)
            decisions.append(Decision(state, choice, chances, pick(chances, rng.random())))
            state = state.play(choice.actions[decisions[-1].chosen])
        yield decisions, state


def play_in_python(model: LinearModel, start: GameState, games: int, seed: int) -> Experience:
    rows = [
        (
            choice.moves[chosen] - chances @ choice.moves,
            choice.state,
            -math.log(chances[chosen]),
            end.outcome(state.to_move),
        )
        for decisions, end in sample_games(model, start, games, seed)
        for state, choice, chances, chosen in decisions
    ]
    return Experience(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))


def _play_batch(model: LinearModel, start: GameState, games: int, seed: int) -> Experience:
    if not isinstance(start, BoardState):
        return play_in_python(model, start, games, seed)
    shapes = model.weights.shape, model.baseline.shape, (), ()
    room = Experience(*(np.zeros((games * MAX_PLIES, *shape), np.float32) for shape in shapes))
    count = _play_games(model.weights, start.record(), games, room, new_rng(seed))
    return Experience(*(column[:count] for column in room))


@kernel
def _play_games(weights: Array, start: Array, games: int, room: Experience, rng: Array) -> int:
    """Fill the first rows of `room`, which starts as zeros, and count them."""
    row, movers = 0, scratch(MAX_PLIES, np.uint8)
    for _ in range(games):
        position, first_row = copy_of(start[0]), row
        while position.result == ONGOING:
            movers[row - first_row] = position.to_move
            _decide(weights, position, room, row, rng)
            row += 1
        for ply in range(row - first_row):
            room.results[first_row + ply] = outcome(position, movers[ply])
    return row


@inline
def _decide(weights: Array, position: Record, room: Experience, row: int, rng: Array) -> None:
    actions, chances = scratch(MAX_ACTIONS, np.uint8), scratch(MAX_ACTIONS, np.float64)
    values = scratch(MAX_FEATURES, np.float32)
    count = write_chances(weights, position, actions, chances)
    chosen = draw(chances, count, rng)
    for index in range(count):
        move_features(position, actions[index], values)
        for feature in range(len(weights)):
            room.gradients[row, feature] += ((index == chosen) - chances[index]) * values[feature]
    state_features(position, room.states[row])
    room.neg_log_probs[row] = -math.log(chances[chosen])
    play(position, actions[chosen])
