"""What `minimax`, the compact network and the linear policy know about isolation."""

from typing import Any, NamedTuple

import numpy as np

from algorithms.games.features import BoardFeatures, fields, move_features, state_features
from algorithms.games.inputs import WORD_BITS, read_observation, write_inputs
from algorithms.search.scorers import move_hint, static_score
from uttt_env.companions.isolation import BOARD, CELL, POSITION, slides, targets
from uttt_env.games.operations import play
from uttt_env.kernels.compiler import Array, Record, inline
from uttt_env.kernels.intrinsics import copy_of, count_bits, view_as

_STEPS_FROM_CENTRE = abs(np.indices((7, 7)) - 3).sum(axis=0).ravel()  # [action], by row and column


class Voronoi(NamedTuple):
    """Scores the cells that each queen would reach before the other."""

    cell: int = 50


class Mobility(NamedTuple):
    """Scores the moves that each queen has now."""

    move: int = 50


SCORERS = {"voronoi": Voronoi(), "mobility": Mobility()}


@inline
def territory_lead(position: Record, player: int) -> int:
    """Breadth-first search from both queens at once. A cell that they tie for is neutral."""
    own, other = position.queens[player], position.queens[1 - player]
    unclaimed, lead = position.open, 0
    while own | other:
        own, other = slides(own, unclaimed), slides(other, unclaimed)
        lead += count_bits(own) - count_bits(other)
        unclaimed &= ~(own | other)
    return lead


@inline
def _mobility(position: Record, player: int) -> int:
    return count_bits(targets(position, player))


@static_score.implement(Voronoi)
def _score_territory(scorer: Any, position: Record) -> int:
    return scorer.cell * territory_lead(position, position.to_move)


@static_score.implement(Mobility)
def _score_mobility(scorer: Any, position: Record) -> int:
    mover = position.to_move
    return scorer.move * (_mobility(position, mover) - _mobility(position, 1 - mover))


@move_hint.implement(Voronoi)
@move_hint.implement(Mobility)
def _central_first(scorer: Any, position: Record, action: int) -> int:
    return -60 * _STEPS_FROM_CENTRE[action]


INPUT_WORDS = 10


@write_inputs.implement(POSITION)
def _write_inputs(position: Record, words: Array) -> int:
    mover = position.to_move
    own, other = position.queens[mover], position.queens[1 - mover]
    blocked = BOARD & ~(position.open | own | other)
    layers = own, other, blocked, targets(position, mover), targets(position, 1 - mover)
    for index, cells in enumerate(layers):
        words[2 * index], words[2 * index + 1] = cells & (1 << WORD_BITS) - 1, cells >> WORD_BITS
    return INPUT_WORDS


@read_observation.implement(POSITION)
def _read_observation(position: Record, planes: Array) -> None:
    for action in range(49):
        own, other, blocked = planes[action // 7, action % 7, :3]
        if own or other:
            position.queens[0 if own else 1] = CELL[action]
        elif not blocked:
            position.open |= CELL[action]


FEATURES = BoardFeatures(
    "isolation",
    moves={
        "wins": "leaves the opponent with no move",
        "own_moves": "keeps moves for the next turn (for each one)",
        "nearly_trapped": "keeps at most two moves for the next turn",
        "other_moves": "leaves the opponent moves (for each one)",
        "nearly_traps": "leaves the opponent at most two moves",
        "territory_lead": "gains territory (for each cell reached before the opponent)",
        "pushes": "pushes the opponent",
        "can_be_pushed": "lets the opponent push",
        "off_centre": "ends away from the centre (for each row and column)",
    },
    state={
        "constant": "always 1",
        "mobility_lead": "moves more than the opponent",
        "territory_lead": "cells more than the opponent in Voronoi territory",
        "can_push": "the mover can push",
    },
)
_MOVE, _STATE = fields(FEATURES.moves), fields(FEATURES.state)


@move_features.implement(POSITION)
def _move_features(position: Record, action: int, values: Array) -> None:
    move, mover, after = view_as(values, _MOVE)[0], position.to_move, copy_of(position)
    play(after, action)
    replies = targets(after, 1 - mover)
    move.wins = replies == 0
    move.own_moves = _mobility(after, mover)
    move.nearly_trapped = move.own_moves <= 2
    move.other_moves = count_bits(replies)
    move.nearly_traps = move.other_moves <= 2
    move.territory_lead = territory_lead(after, mover)
    move.pushes = CELL[action] == position.queens[1 - mover]
    move.can_be_pushed = CELL[action] & replies != 0
    move.off_centre = _STEPS_FROM_CENTRE[action]


@state_features.implement(POSITION)
def _state_features(position: Record, values: Array) -> None:
    state, mover = view_as(values, _STATE)[0], position.to_move
    state.constant = 1
    state.mobility_lead = _mobility(position, mover) - _mobility(position, 1 - mover)
    state.territory_lead = territory_lead(position, mover)
    state.can_push = targets(position, mover) & position.queens[1 - mover] != 0
