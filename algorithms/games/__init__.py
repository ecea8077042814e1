"""What each game teaches the algorithms, in a module that bears its name and loads on demand.

| Name in the module | For |
|---|---|
| `SCORERS` | `minimax` |
| `FEATURE_WORDS`, with a body for `write_features` | The compact network |
| `FEATURES` | `linear` |
"""

import importlib
import importlib.util
from typing import Any

from uttt_env.games import state_class


def plug_in(game: str, name: str) -> Any:
    """What a game's module calls `name`, or None. This also adds its bodies to the operations."""
    module = f"{__name__}.{state_class(game).game}"
    if importlib.util.find_spec(module) is None:
        return None
    return getattr(importlib.import_module(module), name, None)
