"""Principal variation search with iterative deepening, on an explicit stack so that it can pause.

It is full-width, and trusts a stored score only within the iteration and at the depth that stored
it. The value at each depth is therefore exactly that of plain minimax. Players must alternate.
"""

from typing import Any, NamedTuple

import numpy as np

from algorithms.search.scorers import move_hint, position_key, static_score
from uttt_env.games.operations import MAX_ACTIONS, MAX_PLIES, ONGOING, legal_moves, outcome, play
from uttt_env.kernels.compiler import Array, Record, inline, kernel

WIN = 30_000  # less the plies that it takes
LARGEST_SCORE = WIN - MAX_PLIES - 1  # anything beyond is a forced win or loss
_INFINITE = WIN + 1
_UNKNOWN = WIN + 2
_NO_ACTION = 255
_FIRST, _KILLER_BONUS, _LARGEST_HISTORY = 1 << 30, 500, 500

_LINE = [("length", np.int64), ("line", np.uint8, (MAX_PLIES,))]
FRAME = np.dtype(
    [
        ("key", np.uint64),
        ("floor", np.int64),  # alpha on entry
        ("alpha", np.int64),
        ("beta", np.int64),
        ("best", np.int64),
        ("best_action", np.int64),
        ("killer", np.int64),  # the last move to cause a cutoff at this ply
        ("count", np.int64),
        ("tried", np.int64),
        ("needs_full_window", np.bool_),  # for the next move
        ("actions", np.uint8, (MAX_ACTIONS,)),
        ("priorities", np.int32, (MAX_ACTIONS,)),
        *_LINE,
    ],
    align=True,
)
ENTRY = np.dtype(
    [
        ("key", np.uint64),
        ("iteration", np.uint16),
        ("lower", np.int16),
        ("upper", np.int16),
        ("ply", np.uint8),
        ("action", np.uint8),
    ]
)
STATUS = np.dtype(
    [
        ("iteration", np.int64),  # counts on across searches, so the table needs no clearing
        ("first_iteration", np.int64),  # of this search
        ("depth", np.int64),
        ("last_depth", np.int64),
        ("ply", np.int64),
        ("nodes", np.int64),
        ("met_horizon", np.bool_),
        ("is_finished", np.bool_),
        ("score", np.int64),  # of the best line so far
        *_LINE,
    ],
    align=True,
)


class Search(NamedTuple):
    status: Array  # [1]
    positions: Array  # [ply]
    frames: Array  # [ply]
    history: Array  # [player, action]: how well it has done lately
    table: Array  # may be empty
    orders_moves: bool


def new_search(like: Array, table_bytes: int, orders_moves: bool) -> Search:
    return Search(
        np.zeros(1, STATUS),
        np.zeros(MAX_PLIES + 1, like.dtype),
        np.zeros(MAX_PLIES + 1, FRAME),
        np.zeros((2, MAX_ACTIONS), np.int32),
        np.zeros(min(table_bytes // ENTRY.itemsize, 2**32), ENTRY),
        orders_moves,
    )


def begin(search: Search, record: Array, depth: int, history: Array) -> None:
    """Start on a new position. Nothing of an earlier search can affect this one."""
    iteration = search.status["iteration"][0]
    if iteration + MAX_PLIES > np.iinfo(ENTRY["iteration"]).max:
        search.table["iteration"] = iteration = 0
    search.status[:] = np.zeros(1, STATUS)
    search.status[["iteration", "first_iteration", "last_depth"]] = iteration, iteration + 1, depth
    search.positions[:1] = record
    search.frames["killer"] = _NO_ACTION
    search.history[:, : history.shape[1]] = history


@kernel
def advance(search: Search, scorer: Any, nodes: int) -> bool:
    """Search about `nodes` more positions, and all of depth 1. Returns whether it has finished."""
    status, frames = search.status[0], search.frames
    ply, stop = status.ply, status.nodes + nodes
    while not status.is_finished and (status.nodes < stop or status.depth <= 1):
        if ply < 0 or status.depth == 0:
            ply = 0
            _deepen(search, scorer)
        frame = frames[ply]
        if frame.tried < frame.count and frame.alpha < frame.beta:
            score = _try_next_move(search, scorer, ply)
            if score == _UNKNOWN:
                ply += 1
                continue
        else:
            score = frame.best
            _remember(search, ply)
            ply -= 1
        if ply >= 0:
            _take_score(search, ply, -score)
        else:
            _publish(status, frame)
            is_exact = abs(score) > LARGEST_SCORE or not status.met_horizon
            status.is_finished = is_exact or status.depth == status.last_depth
    status.ply = ply
    return status.is_finished


@inline
def _deepen(search: Search, scorer: Any) -> None:
    status = search.status[0]
    status.iteration += 1
    status.depth += 1
    status.met_horizon = False
    # The best move so far goes first, so that a part of an iteration can only improve on it.
    _open(search, scorer, 0, -_INFINITE, _INFINITE, status.line[0] if status.length else _NO_ACTION)


@inline
def _try_next_move(search: Search, scorer: Any, ply: int) -> int:
    """The score for the opponent after the move, or _UNKNOWN if that needs the next frame."""
    status, frame, child = search.status[0], search.frames[ply], search.frames[ply + 1]
    if frame.tried == 0 or not frame.needs_full_window:
        _bring_forward_best(frame)
    search.positions[ply + 1] = search.positions[ply]
    position = search.positions[ply + 1]
    play(position, frame.actions[frame.tried])
    status.nodes += 1
    child.length = 0
    if position.result != ONGOING:
        frame.needs_full_window = True
        return outcome(position, position.to_move) * (WIN - ply - 1)
    if ply + 1 == status.depth:
        frame.needs_full_window = status.met_horizon = True
        return max(-LARGEST_SCORE, min(static_score(scorer, position), LARGEST_SCORE))

    alpha, beta = -frame.beta if frame.needs_full_window else -frame.alpha - 1, -frame.alpha
    favourite = _NO_ACTION
    if _uses_table(search, ply + 1):
        child.key = position_key(position)
        entry = _entry(search.table, child.key)
        if entry.key == child.key and entry.iteration >= status.first_iteration:
            if entry.iteration == status.iteration and entry.ply == ply + 1 and beta - alpha == 1:
                if entry.lower >= beta:
                    return entry.lower
                if entry.upper <= alpha:
                    return entry.upper
            favourite = entry.action if search.orders_moves else _NO_ACTION
    _open(search, scorer, ply + 1, alpha, beta, favourite)
    return _UNKNOWN


@inline
def _open(search: Search, scorer: Any, ply: int, alpha: int, beta: int, favourite: int) -> None:
    frame, position = search.frames[ply], search.positions[ply]
    frame.floor, frame.alpha, frame.beta, frame.best = alpha, alpha, beta, -_INFINITE
    frame.tried, frame.needs_full_window = 0, True
    frame.count = legal_moves(position, frame.actions)
    for index in range(frame.count):
        action = frame.actions[index]
        priority = _FIRST * (action == favourite)
        if search.orders_moves:
            priority += move_hint(scorer, position, action)
            priority += search.history[position.to_move, action]
            priority += _KILLER_BONUS * (action == frame.killer)
        frame.priorities[index] = priority


@inline
def _bring_forward_best(frame: Record) -> None:
    """One step of a selection sort: after a cutoff, the rest would be wasted."""
    first = best = frame.tried
    highest = frame.priorities[first]
    for index in range(first + 1, frame.count):
        best = index if frame.priorities[index] > highest else best
        highest = max(highest, frame.priorities[index])
    frame.actions[first], frame.actions[best] = frame.actions[best], frame.actions[first]
    frame.priorities[best] = frame.priorities[first]


@inline
def _take_score(search: Search, ply: int, score: int) -> None:
    frame, child = search.frames[ply], search.frames[ply + 1]
    if frame.alpha < score < frame.beta and not frame.needs_full_window:
        frame.needs_full_window = True  # it only showed that the move is better: try it again
        return
    action = frame.actions[frame.tried]
    frame.tried += 1
    frame.needs_full_window = False
    if score > frame.best:
        frame.best, frame.best_action = score, action
    if score >= frame.beta:
        frame.alpha, frame.killer = score, action
        _reward(search, ply)
    elif score > frame.alpha:
        frame.alpha = score
        frame.line[0], frame.length = action, child.length + 1
        for index in range(child.length):
            frame.line[index + 1] = child.line[index]
        if ply == 0 and score >= -LARGEST_SCORE:  # a loss is not one until all moves are tried
            _publish(search.status[0], frame)


@inline
def _reward(search: Search, ply: int) -> None:
    """Move the history of the move that cut off upwards, and that of the moves before it down."""
    frame, history = search.frames[ply], search.history[search.positions[ply].to_move]
    step = min(4 * (search.status[0].depth - ply), 64)
    for index in range(frame.tried):
        action = frame.actions[index]
        aim = _LARGEST_HISTORY * (index == frame.tried - 1)
        history[action] += (aim - history[action]) * step >> 8


@inline
def _uses_table(search: Search, ply: int) -> bool:
    """Next to the horizon, searching again is cheaper than a cache miss."""
    return len(search.table) > 0 and 0 < ply < search.status[0].depth - 1


@inline
def _entry(table: Array, key: int) -> Record:
    return table[(key >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)]


@inline
def _remember(search: Search, ply: int) -> None:
    """Store a frame's result, unless its place holds a deeper search from this iteration."""
    if not _uses_table(search, ply):
        return
    frame, iteration = search.frames[ply], search.status[0].iteration
    entry = _entry(search.table, frame.key)
    if entry.iteration != iteration or entry.ply >= ply:
        entry.key, entry.iteration, entry.ply = frame.key, iteration, ply
        entry.action = frame.best_action
        entry.lower = frame.best if frame.best > frame.floor else -_INFINITE
        entry.upper = frame.best if frame.best < frame.beta else _INFINITE


@inline
def _publish(status: Record, root: Record) -> None:
    status.score, status.length = root.best, root.length
    for index in range(root.length):
        status.line[index] = root.line[index]
