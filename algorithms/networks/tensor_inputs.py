"""The compact network's inputs as tensor operations, which ONNX can hold.

They are the bits that each game's `write_inputs` packs into words, in the same order, and the
names are those of `algorithms/games`. A last axis of nine is a set of cells or of boards.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from algorithms.games.inputs import WORD_BITS
from uttt_env.games.grid import LINES
from uttt_env.ultimate import observation

_ON_LINE = np.array(LINES[::-1])[:, None] >> np.arange(9) & 1  # [line, cell], as the words count


def tensor_inputs(game: str, observations: Tensor) -> Tensor:
    """[batch, input]: 0 or 1."""
    return _INPUTS[game](observations > 0.5).float()


def _times(bits: Tensor, matrix: np.ndarray) -> Tensor:
    return bits.float() @ torch.tensor(matrix, dtype=torch.float32)


def _in_lines(cells: Tensor) -> Tensor:
    """How many of the cells each of the eight lines holds."""
    return _times(cells, _ON_LINE.T)


def _cells_on(lines: Tensor) -> Tensor:
    return _times(lines, _ON_LINE) > 0


def _completing(cells: Tensor) -> Tensor:
    return _cells_on(_in_lines(cells) == 2) & ~cells


def _count(bits: Tensor) -> Tensor:
    return bits.float().sum(dim=-1)


def _some(bits: Tensor) -> Tensor:
    return _count(bits) > 0


def _one_hot(number: Tensor, size: int) -> Tensor:
    return number[:, None] == torch.arange(size).float()


def _words(*fields: Tensor, count: int = 1) -> Tensor:
    """The fields side by side, and then zeros to the end of `count` words."""
    bits = torch.cat([field.float() for field in fields], dim=1)
    return pad(bits, (0, count * WORD_BITS - bits.shape[1]))


def _tictactoe(planes: Tensor) -> Tensor:
    own, other = planes[..., 0].flatten(1), planes[..., 1].flatten(1)
    empty = ~(own | other)
    return _words(own, other, _completing(own) & empty, _completing(other) & empty)


def _isolation(planes: Tensor) -> Tensor:
    own, other, blocked = (planes[..., plane].flatten(1) for plane in range(3))
    free = ~(own | other | blocked)
    places = np.indices((7, 7)).reshape(2, -1).T
    steps = [(row, col) for row in (-1, 0, 1) for col in (-1, 0, 1) if row or col]

    def targets(queen: Tensor, opponent: Tensor) -> Tensor:
        cells = free & ~_some(queen)[:, None]  # a queen that is not yet placed goes anywhere
        for step in steps:
            onward = (places[:, None] + step == places).all(axis=2)  # [from, to]
            pushable, ray = opponent & (_times(free, onward.T) > 0), queen
            for _ in range(6):
                ray = _times(ray, onward) > 0
                cells, ray = cells | ray & (free | pushable), ray & free
        return cells

    layers = own, other, blocked, targets(own, other), targets(other, own)
    # The words hold each row as eight bits, the last of them unused.
    rows = (pad(layer.float().unflatten(1, (7, 7)), (0, 1)).flatten(1) for layer in layers)
    return torch.cat([_words(bits, count=2) for bits in rows], dim=1)


class _Prospects(NamedTuple):
    won: Tensor
    winning_cells: Tensor  # [batch, board, cell]
    threats: Tensor
    unstarted: Tensor
    dead: Tensor
    keys: Tensor
    lines: Tensor
    gifts: Tensor  # [batch, 1, cell]
    fatal: Tensor  # [batch, 1, cell]


def _prospects(
    own: Tensor, other: Tensor, empty: Tensor, won: Tensor, closed: Tensor
) -> _Prospects:
    winning_cells, is_free = _completing(own) & empty, _in_lines(other) == 0
    threats = _some(winning_cells)
    unstarted = ~_some((_in_lines(own) > 0) & is_free) & ~closed
    out_of_reach = ~(_some(is_free) & ~closed | won)
    dead = out_of_reach & ~closed
    keys = _completing(won) & ~closed & ~dead
    fatal = keys & threats | closed & _some(keys & threats)[:, None]
    lines, gifts = _in_lines(out_of_reach) == 0, (threats | closed)[:, None]
    return _Prospects(
        won, winning_cells, threats, unstarted, dead, keys, lines, gifts, fatal[:, None]
    )


def _side(own: _Prospects, other: _Prospects, empty: Tensor, closed: Tensor) -> list[Tensor]:
    """Twelve fields of nine bits. The first ten are by board."""
    wins, in_reach = own.winning_cells, own.won | own.threats
    ready, one_short = (own.lines & (_in_lines(in_reach) == count) for count in (3, 2))
    return [
        own.threats,
        _count(wins) > 1,
        own.unstarted,
        own.keys & own.threats,
        ~closed & ~_some(empty & ~other.fatal),
        ~closed & ~_some(empty & ~other.gifts),
        own.threats & ~_some(wins & ~other.fatal),
        _some(wins & ~other.gifts),
        ~closed & ~_cells_on(own.lines),
        ~closed & _cells_on(own.lines & (_in_lines(own.won) > 0)),
        torch.cat((ready, _some(own.fatal)), dim=1),
        pad(one_short.float(), (0, 1)),
    ]


def _ultimate(planes: Tensor) -> Tensor:
    boards = planes.reshape(-1, 3, 3, 3, 3, 10).transpose(2, 3).reshape(-1, 9, 9, 10)
    marks, blocks = boards[..., observation.OWN], boards[..., observation.OTHER]
    won, lost, drawn, forced = (
        boards[:, :, 0, plane] for plane in range(observation.WON, observation.FORCED + 1)
    )
    rules, closed = planes[:, 0, 0, observation.IS_BACKEND :], won | lost | drawn
    empty = ~(marks | blocks | closed[..., None])
    own = _prospects(marks, blocks, empty, won, closed)
    other = _prospects(blocks, marks, empty, lost, closed)
    cells = torch.cat((marks, blocks, own.winning_cells, other.winning_cells), dim=2)
    flags = [~_some(bits)[:, None] for bits in (forced, own.lines, other.lines)]
    board_lead = _one_hot(9 + _count(won) - _count(lost), 19) & rules[:, 1:]
    sides = _side(own, other, empty, closed), _side(other, own, empty, closed)
    left = _count(empty)

    def of_forced(bits: Tensor) -> Tensor:
        """The forced board's share of [batch, board, bit], or zeros."""
        return _some((bits & forced[..., None]).transpose(1, 2))

    wins, quiet = own.winning_cells, empty & ~other.gifts
    threatens = _cells_on((_in_lines(marks) > 0) & (_in_lines(blocks) == 0)) & empty & ~wins
    moves = [empty, wins, other.winning_cells, threatens, quiet, empty & other.fatal]
    moves += [empty & closed[:, None], empty & own.threats[:, None], wins & ~other.fatal]
    moves += [empty & other.keys[:, None], empty & (~closed & ~_some(empty & ~own.gifts))[:, None]]
    quiet_moves = _one_hot(_count(of_forced(quiet)).clamp(max=4), 9) & ~flags[0]
    facts = [*sides[0][:10], own.keys, own.dead, *sides[1][:10], other.keys, other.dead]
    shares = of_forced(torch.stack(facts, dim=2)).unflatten(1, (6, 4)).transpose(1, 2)

    words = [
        _words((cells & ~closed[..., None]).flatten(1), count=9),
        _words(won, lost, drawn, forced, own.keys, other.keys, own.dead, other.dead, count=2),
        _words(*flags, _one_hot(9 - _count(closed), 10), rules, board_lead),
        _words(*sides[0], *sides[1], left % 2, (left > 0) & (left <= 3), count=7),
        _words(*map(of_forced, moves), quiet_moves, count=3),
        _words(pad(shares.float(), (0, 3)).flatten(1)),
    ]
    return torch.cat(words, dim=1)


_INPUTS = {"uttt": _ultimate, "tictactoe": _tictactoe, "isolation": _isolation}
