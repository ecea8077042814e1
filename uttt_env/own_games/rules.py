"""The kernel operations of a user's game, compiled from its three functions."""

import functools
import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from uttt_env.errors import RulesError
from uttt_env.games import operations
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.kernels.compiler import Array, Int, Record, guarded
from uttt_env.kernels.intrinsics import copy_of, scratch, view_as
from uttt_env.own_games.definition import FUNCTIONS, Definition

_IS_LEGAL, _PLAY, _OBSERVE = range(3)
_INVALID = -1
_DEFINITIONS: dict[int, Definition] = {}  # by the number that compiled code knows them by


def position_type(definition: Definition, digest: str) -> "np.dtype[Any]":
    """A field's name holds the digest, so each version of a game has its own cached kernels."""
    board = definition.start
    header = [("to_move", np.uint8), ("result", np.uint8), ("plies", np.uint8)]
    padding = f"version_{digest[:16]}", np.uint8, (max(4, board.itemsize) - len(header),)
    return np.dtype([*header, padding, ("board", board.dtype, board.shape)], align=True)


def implement(
    position_type: "np.dtype[Any]",
    definition: Definition,
    digest: str,
    functions: Any,
    cells: Array,
) -> None:
    """`functions` are the compiled copies, and `cells` the symmetries of the board."""
    is_legal, play, observe = functions
    num_actions, max_moves = definition.num_actions, definition.max_moves
    number = int(digest[:15], 16)
    board_type, observed = definition.start.dtype.type, math.prod(definition.observation_shape)
    _DEFINITIONS[number] = definition

    # Only `play` may change a position, so the other two functions are given a copy.

    @guarded
    def list_moves(position: Record, actions: Array, first: Int, end: Int) -> int:
        board, count = copy_of(position).board[:], 0
        try:
            for action in range(first, end):
                actions[count] = action
                count += 1 if is_legal(board, np.int64(position.to_move), action) else 0
        except Exception:
            count = _INVALID
        if count == _INVALID or (count == 0 and end - first == num_actions):
            _fail(number, _IS_LEGAL, position.board[:], position.to_move, 0)
        return count

    @guarded
    def make_move(position: Record, action: Int) -> None:
        before = copy_of(position)
        try:
            result = _result_code(play(position.board[:], np.int64(position.to_move), action))
        except Exception:
            result = _INVALID
        if result == _INVALID:
            _fail(number, _PLAY, before.board[:], before.to_move, action)
        position.to_move ^= 1
        position.plies += 1
        position.result = DRAW if result == ONGOING and position.plies >= max_moves else result

    @guarded
    def write_planes(position: Record, player: Int, planes: Array) -> None:
        entries, bits = view_as(planes, np.int8), 0
        for index in range(observed):
            entries[index] = 0
        try:
            observe(copy_of(position).board[:], player, planes)
        except Exception:
            bits = _INVALID
        for index in range(observed):
            bits |= entries[index]
        if bits & ~1:
            _fail(number, _OBSERVE, position.board[:], player, 0)

    @operations.legal_moves.implement(position_type)
    def _legal_moves(position: Record, actions: Array) -> int:
        return list_moves(position, actions, np.int64(0), np.int64(num_actions))

    @operations.is_legal.implement(position_type)
    def _is_legal(position: Record, action: int) -> bool:
        first = np.int64(action)
        return list_moves(position, scratch(1, np.uint8), first, first + 1) > 0

    @operations.play.implement(position_type)
    def _play(position: Record, action: int) -> None:
        make_move(position, np.int64(action))

    @operations.observe.implement(position_type)
    def _observe(position: Record, player: int, planes: Array) -> None:
        write_planes(position, np.int64(player), planes)

    @operations.transform.implement(position_type)
    def _transform(position: Record, symmetry: int) -> None:
        before = view_as(copy_of(position).board[:], board_type)
        after = view_as(position.board[:], board_type)
        for cell, moved in enumerate(cells[symmetry]):
            after[moved] = before[cell]


class _Fault(RulesError):
    """Compiled code knows only that a function has failed. Python can tell where, and why."""

    def __init__(self, number: int, function: int, board: Array, player: int, action: int) -> None:
        definition = _DEFINITIONS[number]
        try:
            if function == _IS_LEGAL:
                definition.legal_actions(board.copy(), player)
            elif function == _PLAY:
                definition.play(board.copy(), player, action)
            else:
                definition.observe(board.copy(), player)
            fault = "fails when compiled, though not in Python"
            raise definition.mistake(list(FUNCTIONS)[function], fault, board, player)
        except RulesError as error:
            super().__init__(*error.args)

    def __reduce__(self) -> tuple[Any, ...]:
        return RulesError, self.args


@functools.partial(guarded, is_inline=False)
def _fail(number: int, function: int, board: Array, player: int, action: int) -> None:
    raise _Fault(number, function, board.copy(), player, action)


def _result_code(result: Any) -> int:
    """What `play` returned, as a position's `result`, or else _INVALID."""
    raise NotImplementedError


@overload(_result_code, strict=False)
def _result_code_for(result: Any) -> Any:
    if result == types.none:
        return lambda result: ONGOING
    if isinstance(getattr(result, "type", result), types.Integer):  # perhaps an optional one
        return lambda result: (
            ONGOING if result is None else np.int64(result + 0) if 0 <= result <= DRAW else _INVALID
        )
    return lambda result: ONGOING if result is None else _INVALID
