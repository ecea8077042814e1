"""What the search of `all_children.py` knows of this game, besides what its network says."""

import numpy as np

from algorithms.games.uttt.endgame import bounds_after, cells_to_search, open_cells
from algorithms.games.uttt.small_boards import exact_key, kind_of
from algorithms.search import all_children, corrections, transpositions
from algorithms.search.all_children import MAX_SOLVER_CELLS, Children
from uttt_env.games.operations import DRAW, ONGOING
from uttt_env.kernels.compiler import Array, Int, Record, inline
from uttt_env.kernels.intrinsics import lowest_bit, scratch
from uttt_env.ultimate.rules import (
    ACTION_AT,
    BOARD_OF,
    FREE,
    POSITION,
    allowed_boards,
    place,
    winnable_boards,
)

_DEPTHS = MAX_SOLVER_CELLS + 1
_FRAME = np.dtype(
    [
        ("alpha", np.int64),
        ("beta", np.int64),
        ("own", np.int64),  # the mover's winnable boards
        ("other", np.int64),
        ("boards", np.int64),  # those whose moves are still to be listed
        ("board", np.int64),
        ("cells", np.int64),  # of that board, still to be tried
    ]
)


transpositions.key_of.implement(POSITION)(exact_key)


@corrections.contexts_of.implement(POSITION)
def _contexts_of(position: Record, last_action: Int) -> tuple[Int, Int, Int, Int]:
    """The large board, the forced board, those two together, and the board last played in."""
    turn, last = np.int64(2 * position.forced + position.to_move), np.int64(BOARD_OF[last_action])
    large = np.int64(position.won[0] << 18 | position.won[1] << 9 | position.closed)
    forced = np.int64(0 if position.forced == FREE else kind_of(position, position.forced))
    played = np.int64(kind_of(position, last)) << 5 | 2 * last + np.int64(position.to_move)
    return large << 5 | turn, forced << 5 | turn, large << 21 | forced << 5 | turn, played


@all_children.list_children.implement(POSITION)
def _list_children(position: Record, is_root: bool, actions: Array, listed: Children) -> int:
    mover, boards, count = position.to_move, allowed_boards(position), 0
    own, other = winnable_boards(position, mover), winnable_boards(position, mover ^ 1)
    while boards:
        board = lowest_bit(boards)
        boards &= boards - 1
        cells = np.int64(position.playable[board]) if is_root else cells_to_search(position, board)
        while cells:
            cell, index = lowest_bit(cells), np.uint32(count)
            cells &= cells - 1
            listed.positions[index], actions[index] = position, ACTION_AT[board, cell]
            child = listed.positions[index]
            place(child, board, cell)
            least, most = bounds_after(child, board, own, other)
            if is_root and child.result == ONGOING:  # so that a win at once is proven first
                least = min(least, 0)
            child.result = _result_of(mover, most) if least >= most else ONGOING
            listed.least[index], listed.most[index] = min(least, most), most
            count += 1
    return count


@inline
def _result_of(player: Int, value: int) -> Int:
    return DRAW if value == 0 else np.int64(player) ^ (value < 0)


@all_children.solve.implement(POSITION)
def _solve(position: Record, most_cells: int) -> Int:
    """Alpha-beta with no table and no order of moves, which would cost more than they save here."""
    if open_cells(position) > most_cells:
        return ONGOING
    frames, positions, depth = scratch(_DEPTHS, _FRAME), scratch(_DEPTHS, POSITION), 0
    positions[0] = position
    _begin(frames[0], position, -1, 1)
    while True:
        frame = frames[depth]
        if frame.alpha >= frame.beta or not frame.cells | frame.boards:
            if not depth:
                return _result_of(position.to_move, frame.alpha)
            depth -= 1
            frames[depth].alpha = max(frames[depth].alpha, -frame.alpha)
            continue
        if not frame.cells:
            frame.board = lowest_bit(frame.boards)
            frame.boards &= frame.boards - 1
            frame.cells = cells_to_search(positions[depth], frame.board)
        positions[depth + 1] = positions[depth]
        child = positions[depth + 1]
        place(child, frame.board, lowest_bit(frame.cells))
        frame.cells &= frame.cells - 1
        least, most = bounds_after(child, frame.board, frame.own, frame.other)
        frame.alpha = max(frame.alpha, min(least, most))
        if frame.alpha < min(frame.beta, most):
            depth += 1
            _begin(frames[depth], child, -min(frame.beta, most), -frame.alpha)


@inline
def _begin(frame: Record, position: Record, alpha: int, beta: int) -> None:
    frame.alpha, frame.beta, frame.boards, frame.cells = alpha, beta, allowed_boards(position), 0
    frame.own = winnable_boards(position, position.to_move)
    frame.other = winnable_boards(position, position.to_move ^ 1)
