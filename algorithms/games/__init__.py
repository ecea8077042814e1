"""What each game teaches the algorithms, in a module that bears its name and loads on demand.

| Name in the module | For | With bodies for the operations in |
|---|---|---|
| `SCORERS` | `minimax` | `scorers.py` |
| `INPUT_WORDS` | The compact network | `inputs.py` |
| `FEATURES` | `linear` | `features.py` |

The algorithms import this package. It imports none of them but the searches.
"""

import importlib
import importlib.util
from typing import Any

from algorithms.games import own
from algorithms.games.features import Features
from algorithms.games.inputs import MAX_WORDS, WORD_BITS
from algorithms.search.scorers import NoScore
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.own_games.state import OwnState


def scorers_of(game: str) -> dict[str, Any]:
    """A game's static scores by name, with the default first."""
    return (_defined_by(game, "SCORERS") or {}) | {"none": NoScore()}


def count_inputs(game: str) -> int:
    if not (words := _defined_by(game, "INPUT_WORDS")):
        raise InputError(
            f"the compact network is for board games whose observation has up to "
            f"{MAX_WORDS * WORD_BITS:,} entries, unlike {game}; use a resnet or your own module"
        )
    return words * WORD_BITS


def features_of(game: str) -> Features:
    if (features := _defined_by(game, "FEATURES")) is None:
        raise InputError(f"the linear policy has no features for {game}")
    return features


def _defined_by(game: str, name: str) -> Any:
    """What a game's module calls `name`, or None. This also adds its bodies to the operations."""
    if issubclass(kind := state_class(game), OwnState):
        return getattr(own.module_for(kind), name, None)
    module = f"{__name__}.{kind.game}"
    if importlib.util.find_spec(module) is None:
        return None
    return getattr(importlib.import_module(module), name, None)
