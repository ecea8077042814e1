"""Proof numbers, for the question "can the attacker force a win?".

The attacker's goal is to win, and the defender's is to stop that. `phi` estimates the work to show
that the mover reaches their goal, and `delta` the work to show that they do not. Once either is
shown, its number is 0 and the other is INFINITE.
"""

import numpy as np

from uttt_env.kernels.compiler import Record, inline
from uttt_env.ultimate.rules import CELLS

INFINITE = 2**32 - 1
PENDING = INFINITE - 1  # in place of INFINITE, for an answer that is only expected
LARGEST = INFINITE - 2

CHILDREN = np.dtype(
    [
        ("count", np.int64),
        ("actions", np.uint8, (CELLS,)),
        ("phi", np.uint32, (CELLS,)),
        ("delta", np.uint32, (CELLS,)),
    ],
    align=True,
)


@inline
def combine(children: Record) -> tuple[int, int, int]:
    """The parent's phi and delta, and the index of the child that is nearest to giving it a win."""
    phi, best, total, largest = INFINITE, 0, 0, 0
    for index in range(children.count):
        best = index if children.delta[index] < phi else best
        phi = min(phi, children.delta[index])
        total += children.phi[index]
        largest = max(largest, children.phi[index])
    return phi, max(largest, min(total, LARGEST)), best
