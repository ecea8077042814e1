"""Three small games that share the searches, the trainers and the terminal with UTTT."""

import importlib
from types import ModuleType

__all__ = ["aviary", "isolation", "tictactoe"]


def __getattr__(name: str) -> ModuleType:
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
