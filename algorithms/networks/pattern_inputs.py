"""The pattern network's inputs, from observations.

A kernel makes them on the CPU. Tensor operations make the same on a GPU, and for whatever records
a module's operations, as `torch.compile` and ONNX do.
"""

import numpy as np
import torch
from torch import Tensor

from algorithms.games.uttt import patterns
from uttt_env.ultimate import observation
from uttt_env.ultimate.state import State

_POWERS = patterns.POWERS.astype("f")
_PATTERNS = patterns.PATTERNS.astype(np.int64)
_PROSPECT_INPUTS = patterns.BITS[patterns.PROSPECTS].reshape(-1, 18).astype("f")
_CELLS = patterns.PATTERN_INPUTS[:, :36].reshape(-1, 4, 9)  # each side's marks, then winning cells
_THREATS = _CELLS[:, 2:].max(axis=2)  # [pattern, side]
_MOVES = np.stack([1 - _CELLS[:, 0] - _CELLS[:, 1], _CELLS[:, 2]], axis=1)  # empty, and winning
_MOVES[patterns.WON :] = 0


def pattern_inputs(observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The encoder's inputs for each distinct pattern, which of those each observation's ten boards
    have, and its inputs for the whole."""
    if observations.is_cpu and not (torch.compiler.is_compiling() or torch.jit.is_tracing()):
        boards, whole = by_kernel(observations)
        is_used = boards.flatten().bincount() > 0  # far quicker than sorting them
        distinct, places = is_used.nonzero()[:, 0], (is_used.cumsum(dim=0) - 1).take(boards)
    else:
        boards, whole = by_tensors(observations)
        distinct, places = boards.unique(return_inverse=True)
    return _table(patterns.PATTERN_INPUTS, whole).index_select(0, distinct), places, whole


def by_kernel(observations: Tensor) -> tuple[Tensor, Tensor]:
    count = len(observations)
    planes = observations.detach().reshape(count, *State.observation_shape).float().contiguous()
    boards, whole = np.empty((count, 10), np.int64), np.empty((count, patterns.WHOLE_INPUTS), "f")
    patterns.list_patterns(planes.numpy(), boards, whole)
    return torch.from_numpy(boards), torch.from_numpy(whole)


def by_tensors(observations: Tensor) -> tuple[Tensor, Tensor]:
    """The patterns of the nine boards and of the forced one, and the inputs for the whole."""
    marks = torch.add(
        observations[..., observation.OWN], observations[..., observation.OTHER], alpha=2
    )
    small = _table(_PATTERNS, marks)[
        _codes(marks.reshape(-1, 3, 3, 3, 3).transpose(2, 3).reshape(-1, 9, 9))
    ]

    boards = observations[:, ::3, ::3].flatten(1, 2)
    won, lost, drawn, forced = boards[..., observation.WON : observation.FORCED + 1].unbind(dim=2)
    forced_pattern = patterns.NO_BOARD + ((small - patterns.NO_BOARD) * forced.long()).sum(dim=1)
    sides = torch.stack((won + 2 * (lost + drawn), lost + 2 * (won + drawn)), dim=1)
    prospects = _table(_PROSPECT_INPUTS, marks)[_codes(sides)]
    tactics = _tactics(small, forced_pattern, forced, won + lost + drawn, prospects[..., :9])
    rules = boards[:, 0, observation.IS_BACKEND :]
    whole = torch.cat((prospects.flatten(1), *tactics, rules), dim=1)
    return torch.cat((small, forced_pattern[:, None]), dim=1), whole


def _tactics(
    small: Tensor, forced_pattern: Tensor, forced: Tensor, closed: Tensor, deciding: Tensor
) -> list[Tensor]:
    """What the forced board's moves lead to. No one board's pattern can tell that.

    A move is *safe* if it does not let the opponent win the game at once, and *quiet* if it gives
    them neither a board to win nor a free move. All are 0 or 1, by board or by cell.
    """

    def some(bits: Tensor) -> Tensor:
        return bits.amax(dim=1, keepdim=True)

    own_threats, other_threats = _table(_THREATS, closed)[small].unbind(dim=2)
    cells, winning = _table(_MOVES, closed)[forced_pattern].unbind(dim=1)
    own_deciding, other_deciding = deciding.unbind(dim=1)
    fatal = other_deciding * other_threats
    safe, quiet = cells * (1 - fatal - closed * some(fatal)), cells * (1 - other_threats - closed)
    flags = [
        some(own_deciding * own_threats),
        some(fatal),
        some(forced * own_deciding),
        some(forced * other_deciding),
        some(safe * winning),
        some(quiet * winning),
        *(some(cells) - some(kind) for kind in (safe, quiet, cells * (1 - closed))),
    ]
    return [forced, safe, quiet, *flags]


def _codes(digits: Tensor) -> Tensor:
    return (digits * _table(_POWERS, digits)).sum(dim=-1).long()


def _table(table: np.ndarray, beside: Tensor) -> Tensor:
    return torch.from_numpy(table).to(beside.device)
