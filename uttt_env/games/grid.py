"""Tables for square grids. A 3×3 grid is nine bits, counted row by row."""

import numpy as np

from uttt_env.kernels.compiler import Array, inline

FULL = 0b111_111_111
CENTRE = 0b000_010_000
CORNERS = 0b101_000_101
LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)


def grid_symmetries(size: int) -> Array:
    """[symmetry, cell]: where each cell goes under the four turns, then their mirror images."""
    cells = np.arange(size * size).reshape(size, size)
    views = [np.rot90(grid, turns) for grid in (cells, cells.T) for turns in range(4)]
    return np.array([view.ravel().argsort() for view in views], np.uint8)


_MARKS = np.arange(512)
_BITS = _MARKS[:, None] >> np.arange(9) & 1  # [marks, cell]
_IN_LINE = np.bitwise_count(_MARKS[:, None] & LINES)  # [marks, line]: how many of its three

# All are indexed by nine bits of marks.
HAS_LINE = (_IN_LINE == 3).any(axis=1).astype(np.uint8)
COMPLETING_CELLS = np.bitwise_or.reduce((_IN_LINE == 2) * (LINES & ~_MARKS[:, None]), axis=1)
COMPLETING_CELLS = COMPLETING_CELLS.astype(np.uint16)  # cells that would finish a line
LINES_WITH_TWO = np.packbits(_IN_LINE == 2, axis=1).ravel()  # one bit a line
LINES_TOUCHED = np.packbits(_IN_LINE > 0, axis=1).ravel()
NTH_CELL = np.zeros((512, 16), np.uint8)  # [marks, n]; padded, to index by a shift
NTH_CELL[:, :9] = np.argsort(-_BITS, axis=1, kind="stable")

# Indexed by eight bits of lines.
_LINE_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)  # [lines, line]
CELLS_ON_LINES = np.bitwise_or.reduce(_LINE_BITS * np.array(LINES, np.uint16), axis=1)

CELL_SYMMETRIES = grid_symmetries(3)
MARK_SYMMETRIES = ((1 << CELL_SYMMETRIES.astype(int)) @ _BITS.T).astype(np.uint16, order="C")


@inline
def has_room_for_line(blocked: int) -> bool:
    """Whether some line avoids all of the `blocked` cells."""
    return HAS_LINE[FULL & ~blocked] != 0
