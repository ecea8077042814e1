"""The compact network's inputs: twelve words of marks and boards, and eleven of tactics.

Tactics look one move ahead: which boards matter, and where each side can safely send. One layer
cannot work that out from the marks, since it is a product of several. Every quantity here is nine
bits. A cell and the board that it sends to share a bit, so they can be intersected.
"""

from typing import Any, NamedTuple

import numpy as np

from algorithms.games.inputs import read_observation, write_inputs
from uttt_env.games.grid import (
    CELLS_ON_LINES,
    COMPLETING_CELLS,
    FULL,
    LINES_TOUCHED,
    LINES_WITH_TWO,
)
from uttt_env.kernels import simd
from uttt_env.kernels.compiler import Array, Int, Record, inline
from uttt_env.kernels.intrinsics import count_bits, scratch
from uttt_env.ultimate import observation
from uttt_env.ultimate.rules import (
    BACKEND,
    FREE,
    MOST_BOARDS,
    POSITION,
    STANDARD,
    deciding_boards,
    drawn_boards,
    winnable_boards,
    written_for,
)

written_for("standard", "backend", "most_boards")

PLAIN_WORDS = 12
INPUT_WORDS = PLAIN_WORDS + 11
_LANES = 16  # a vector with a lane for each board
_FIRST_BOARD = 1 | 1 << 9 | 1 << 18 | 1 << 27  # its bit in each of a word's four fields


class Prospects(NamedTuple):
    """What one player could do next."""

    winning_cells: Any  # a vector: for each board, the cells that would win it
    threats: int  # boards with such a cell
    unstarted: int  # open boards where the player has no mark on a line that is still free
    dead: int  # open boards that the player can no longer win
    keys: int  # boards that would win the game
    lines: int  # lines of boards that the player can still complete
    gifts: int  # cells that, played by the opponent, give a board or a free move
    fatal: int  # cells that, played by the opponent, give the game


@inline
@read_observation.implement(POSITION)
def read_planes(position: Record, planes: Array) -> None:
    position.forced = FREE
    position.rules = BACKEND if planes[0, 0, observation.IS_BACKEND] else STANDARD
    if planes[0, 0, observation.IS_MOST_BOARDS]:
        position.rules = MOST_BOARDS
    for board in range(9):
        top, left = board // 3 * 3, board % 3 * 3
        own = other = 0
        for cell in range(9):
            square = planes[top + cell // 3, left + cell % 3]
            own |= (square[observation.OWN] != 0) << cell
            other |= (square[observation.OTHER] != 0) << cell
        corner = planes[top, left]
        won, lost = corner[observation.WON] != 0, corner[observation.LOST] != 0
        is_closed = won | lost | (corner[observation.DRAWN] != 0)
        position.marks[0, board], position.marks[1, board] = own, other & ~own
        position.playable[board] = 0 if is_closed else FULL & ~(own | other)
        position.won[0] |= won << board
        position.won[1] |= lost << board
        position.closed |= is_closed << board
        if corner[observation.FORCED]:
            position.forced = board


@write_inputs.implement(POSITION)
def _write_inputs(position: Record, words: Array) -> int:
    mover = position.to_move
    for board in range(9):
        marks, blocks = position.marks[mover, board], position.marks[mover ^ 1, board]
        empty = position.playable[board]
        word = pack(
            marks, blocks, COMPLETING_CELLS[marks] & empty, COMPLETING_CELLS[blocks] & empty
        )
        words[board] = word if empty else 0

    own, other = prospects(position, mover), prospects(position, mover ^ 1)
    won, lost = position.won[mover], position.won[mover ^ 1]
    words[9] = pack(won, lost, drawn_boards(position), 1 << position.forced & FULL)
    words[10] = pack(own.keys, other.keys, own.dead, other.dead)

    word = (position.forced == FREE) | (own.lines == 0) << 1 | (other.lines == 0) << 2
    word |= 1 << 12 - count_bits(position.closed)  # bits 3 to 12
    if position.rules != STANDARD:
        word |= 1 << 12 + position.rules  # 13 and 14
    if position.rules == MOST_BOARDS:
        word |= 1 << 24 + count_bits(won) - count_bits(lost)  # 15 to 33
    words[11] = word
    _write_tactics(position, own, other, words[PLAIN_WORDS:])
    return INPUT_WORDS


@inline
def pack(first: Int, second: Int, third: Int, fourth: Int) -> int:
    return first | second << 9 | third << 18 | fourth << 27


@inline
def prospects(position: Record, player: Int) -> Prospects:
    cells = scratch(_LANES, np.int16)
    unstarted = 0
    for board in range(9):
        own, other = position.marks[player, board], position.marks[player ^ 1, board]
        cells[board] = COMPLETING_CELLS[own] & position.playable[board]
        unstarted |= (LINES_TOUCHED[own] & ~LINES_TOUCHED[other] == 0) << board
    winning_cells = _as_vector(cells)
    threats = _boards_with(winning_cells)

    closed = position.closed
    out_of_reach = FULL & ~winnable_boards(position, player)
    dead = out_of_reach & ~closed
    keys = deciding_boards(position, player) & ~dead
    lines = 255 & ~LINES_TOUCHED[out_of_reach]
    fatal = keys & threats | closed if keys & threats else 0
    return Prospects(
        winning_cells, threats, unstarted & ~closed, dead, keys, lines, threats | closed, fatal
    )


@inline
def _write_tactics(position: Record, own: Prospects, other: Prospects, words: Array) -> None:
    """Three words a side, one for both, and four for the forced board."""
    cells = scratch(_LANES, np.int16)
    odd = few = 0
    for board in range(9):
        cells[board] = position.playable[board]
        left = count_bits(position.playable[board])
        odd |= (left & 1) << board
        few |= (0 < left <= 3) << board
    empty = _as_vector(cells)
    _write_side(position, position.to_move, own, other, empty, words)
    _write_side(position, position.to_move ^ 1, other, own, empty, words[3:])
    words[6] = pack(odd, few, 0, 0)
    words[7] = words[8] = words[9] = words[10] = 0
    if position.forced != FREE:
        _write_forced_board(position, own, other, _boards_with(empty & ~own.gifts), words)


@inline
def _as_vector(cells: Array) -> Any:
    return simd.first_lanes(simd.load(cells, 0, _LANES), 9, 0)


@inline
def _boards_with(cells: Any) -> int:
    return simd.at_least(cells, 1)


@inline
def _write_side(
    position: Record, player: Int, own: Prospects, other: Prospects, empty: Any, words: Array
) -> None:
    won, open_boards, wins = position.won[player], FULL & ~position.closed, own.winning_cells
    double_threats = _boards_with(wins & wins - 1)
    words[0] = pack(own.threats, double_threats, own.unstarted, own.keys & own.threats)
    words[1] = pack(
        open_boards & ~_boards_with(empty & ~other.fatal),  # every move there loses the game
        open_boards & ~_boards_with(empty & ~other.gifts),  # every move there gives something
        own.threats & ~_boards_with(wins & ~other.fatal),  # winning the board loses the game
        _boards_with(wins & ~other.gifts),  # the board can be won for nothing
    )
    useless = open_boards & ~CELLS_ON_LINES[own.lines]
    beside_a_win = open_boards & CELLS_ON_LINES[own.lines & LINES_TOUCHED[won]]
    in_reach = won | own.threats
    ready, one_short = own.lines & ~LINES_TOUCHED[FULL & ~in_reach], LINES_WITH_TWO[in_reach]
    words[2] = pack(useless, beside_a_win, ready | (own.fatal != 0) << 8, own.lines & one_short)


@inline
def _write_forced_board(
    position: Record, own: Prospects, other: Prospects, has_quiet_reply: int, words: Array
) -> None:
    """The board to be played, in the same inputs whichever of the nine it is."""
    board, mover = position.forced, position.to_move
    marks, blocks = position.marks[mover, board], position.marks[mover ^ 1, board]
    empty, closed = position.playable[board], position.closed
    wins = COMPLETING_CELLS[marks] & empty
    threatens = CELLS_ON_LINES[LINES_TOUCHED[marks] & ~LINES_TOUCHED[blocks]] & empty & ~wins
    quiet = empty & ~other.gifts
    cornering = empty & ~closed & ~has_quiet_reply
    words[7] = pack(empty, wins, COMPLETING_CELLS[blocks] & empty, threatens)
    words[8] = pack(quiet, empty & other.fatal, empty & closed, empty & own.threats)
    words[9] = pack(
        wins & ~other.fatal, empty & other.keys, cornering, 1 << min(count_bits(quiet), 4)
    )

    facts = (
        words[0],
        words[1],
        pack(words[2] & 2**18 - 1, 0, own.keys, own.dead),
        words[3],
        words[4],
        pack(words[5] & 2**18 - 1, 0, other.keys, other.dead),
    )
    for index, fact in enumerate(facts):  # of all that is known of each board, this one's share
        words[10] |= (fact >> board & _FIRST_BOARD) << index
