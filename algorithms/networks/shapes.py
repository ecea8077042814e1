"""The layers of the two networks that search inside a kernel, as (inputs, outputs).

The torch modules are built from these, and a checkpoint is held to them before a kernel reads it.
"""

from algorithms.games import count_inputs
from algorithms.games.uttt.patterns import PATTERN_INPUTS
from uttt_env.errors import InputError
from uttt_env.games import state_class

DEFAULT_HIDDEN, MAX_HIDDEN = 128, 8192
CEILING = 4.0  # the compact network's first ReLU is clipped here, which bounds its integer sums
VALUE_UNITS = 32  # in the last hidden layer of either network
VECTOR = 32  # the pattern network's numbers for one board
SECOND_UNITS = 16


def pattern_layers(game: str, hidden: int) -> dict[str, tuple[int, int]]:
    if game != "uttt":
        raise InputError(f"the pattern network is for uttt; for {game}, use the compact one")
    return {
        "encoder.0": (PATTERN_INPUTS.shape[1], 64),
        "encoder.2": (64, 64),
        "encoder.4": (64, VECTOR),
        "boards": (10 * VECTOR, hidden),  # the nine boards, then the forced one again
        "whole": (8 * 9 + 2, hidden),  # four groups of prospects, four of tactics, and the rule set
        "policy": (hidden, 81),
        "second": (hidden, SECOND_UNITS),
        "third": (SECOND_UNITS, VALUE_UNITS),
        "results": (VALUE_UNITS + SECOND_UNITS, 2),  # the value, and the chance of a draw
    }


def compact_layers(game: str, hidden: int) -> dict[str, tuple[int, int]]:
    return {
        "first": (count_inputs(game), hidden),
        "policy": (hidden, state_class(game).num_actions),
        "second": (hidden, VALUE_UNITS),
        "value": (VALUE_UNITS, 1),
        "draw": (VALUE_UNITS, 1),
    }


LAYERS = {"pattern": pattern_layers, "compact": compact_layers}
