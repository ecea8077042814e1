"""Small boards sorted into kinds, and the key of a position that the kinds make up.

Two boards are of one kind if no play can tell them apart: both are closed with the same result,
or they have the same empty cells, and the same sets of those cells would win for each player.
"""

import numpy as np

from uttt_env.games.grid import COMPLETING_CELLS, FULL, HAS_LINE, LINES
from uttt_env.kernels.compiler import Array, Int, Record, inline
from uttt_env.kernels.intrinsics import scratch

_POWERS = 3 ** np.arange(9)
_CELLS = 1 << np.arange(9)
_DIGITS = np.arange(3**9)[:, None] // _POWERS % 3  # [pattern, cell]: 0 empty, 1 X, 2 O
_MARKS = np.array([(player + 1 == _DIGITS) @ _CELLS for player in range(2)])  # [player, pattern]
_HAS_WON = HAS_LINE[_MARKS]
_PLAYABLE = (FULL & ~(_MARKS[0] | _MARKS[1])) * ~_HAS_WON.any(axis=0)


def _needs(player: int) -> Array:
    """[pattern, 8]: the smallest sets of cells that would win the board, sorted; 0 pads."""
    lines = np.array(LINES, np.int16)
    playable, others = (each[:, None].astype(np.int16) for each in (_PLAYABLE, _MARKS[1 - player]))
    needs = np.sort((lines & playable) * (lines & others == 0))
    for line in range(7):
        smaller, later = needs[:, line, None], needs[:, line + 1 :]
        later[(smaller != 0) & (later & smaller == smaller)] = 0
    return np.sort(needs)


def _sort_into_kinds() -> tuple[Array, Array]:
    """The kind of each pattern, and one pattern of each kind."""
    traits = np.column_stack([_PLAYABLE, *_HAS_WON, _needs(0), _needs(1)]).astype(">u2", order="C")
    rows = traits.view(f"V{traits[0].nbytes}").ravel()
    _, examples, kinds = np.unique(rows, return_index=True, return_inverse=True)
    return kinds.astype(np.uint16), examples


def _chances() -> Array:
    """[player, kind]: the chance of winning the board, if marks fell at random from now on."""
    chances = _HAS_WON[:, _EXAMPLES].astype(float)
    for count in range(1, 10):
        kinds = np.flatnonzero(np.bitwise_count(_PLAYABLE[_EXAMPLES]) == count)
        patterns = _EXAMPLES[kinds]
        steps = np.broadcast_to(_POWERS, (len(kinds), 9))[_DIGITS[patterns] == 0].reshape(-1, count)
        after = patterns[:, None] + np.hstack([steps, 2 * steps])
        chances[:, kinds] = chances[:, _KINDS[after]].mean(axis=2)
    return chances


_PATTERN = ((np.arange(512)[:, None] & _CELLS != 0) @ _POWERS).astype(np.uint16)  # [marks]
_KINDS, _EXAMPLES = _sort_into_kinds()
_KIND_COUNT = len(_EXAMPLES)

CHANCES = np.ascontiguousarray(_chances().T, np.float32)  # [kind, player]
KIND_MARKS, KIND_CELLS = _MARKS[:, _EXAMPLES], _PLAYABLE[_EXAMPLES]  # of one board of each kind
DRAWN_KIND = int(np.flatnonzero((KIND_CELLS == 0) & ~CHANCES.any(axis=1))[0])


@inline
def kind_of(position: Record, board: Int) -> Int:
    pattern = _PATTERN[position.marks[0, board]] + 2 * _PATTERN[position.marks[1, board]]
    return _KINDS[np.uint16(pattern)]


@inline
def winning_cells(position: Record, player: int, board: Int) -> int:
    """The cells where one mark would win an open board."""
    return COMPLETING_CELLS[position.marks[player, board]] & position.playable[board]


@inline
def threat_on(position: Record, player: Int, board: Int) -> Int:
    """The board's bit, if the player can win it with one mark."""
    return np.int64(winning_cells(position, player, board) != 0) << board


@inline
def threats_of(position: Record, player: Int) -> Int:
    boards = 0
    for board in range(9):
        boards |= threat_on(position, player, board)
    return boards


@inline
def write_kinds(position: Record, kinds: Array) -> None:
    for board in range(9):
        kinds[board] = kind_of(position, board)


@inline
def exact_key(position: Record) -> tuple[Int, Int]:
    """Two uint64 that only positions with the same future share. The second is below 2**63."""
    kinds = scratch(9, np.uint16)
    write_kinds(position, kinds)
    return key_from(position, kinds)


@inline
def key_from(position: Record, kinds: Array) -> tuple[Int, Int]:
    """The same, where the boards' kinds are known."""
    low = np.uint64((kinds[8] & 63) << 4 | position.forced)
    high = np.uint64((kinds[8] >> 6) << 1 | position.to_move)
    for board in range(4):
        low = low * np.uint64(_KIND_COUNT) + kinds[board]
        high = high * np.uint64(_KIND_COUNT) + kinds[board + 4]
    return low, high
