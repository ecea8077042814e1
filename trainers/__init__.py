"""Many games at once: self-play, learning, matches, and the run folders that hold them."""

import importlib
from typing import Any

from uttt_env.errors import name_clash

if clash := name_clash("algorithms"):
    raise ImportError(clash)

# Loaded on first use, since training needs torch and most other work does not.
_HOMES = {
    "az_loss": "trainers.az.loss",
    "compare": "trainers.comparison.compare",
    "default_terms": "trainers.core.learner",
    "open_run": "trainers.own_run",
    "ppo_loss": "trainers.ppo.loss",
    "rate": "trainers.evaluation.ladder",
    "review": "trainers.evaluation.review",
    "train_az": "trainers.az.train",
    "train_linear": "trainers.linear.train",
    "train_ppo": "trainers.ppo.train",
    "write_dataset": "trainers.datasets",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
