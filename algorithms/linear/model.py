"""The weights of a linear policy, which are what its checkpoint holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from algorithms.games import features_of
from algorithms.games.features import Choice, Features
from algorithms.tensor_files import TensorFormat, checkpoint_file
from uttt_env.errors import InputError, unknown
from uttt_env.games import state_class
from uttt_env.kernels.compiler import Array

FORMAT = TensorFormat("uttt-linear", version=1, size_limit=2**20)
_LARGEST_WEIGHT = 1e9


@dataclass(frozen=True, eq=False)
class LinearModel:
    features: Features
    weights: Array  # [move feature]
    baseline: Array  # [state feature]

    @classmethod
    def untrained(cls, game: str) -> Self:
        features = features_of(game)
        return cls(features, np.zeros(len(features.moves)), np.zeros(len(features.state)))

    def chances(self, choice: Choice, temperature: float = 1.0) -> Array:
        """The probability of each legal action."""
        return softmax(choice.moves @ self.weights, temperature)

    def value(self, choice: Choice) -> float:
        return min(max(float(choice.state @ self.baseline), -1.0), 1.0)

    def save(self, path: Path) -> None:
        names = {"weights": list(self.features.moves), "baseline": list(self.features.state)}
        tensors = {"weights": self.weights, "baseline": self.baseline}
        FORMAT.save(path, {"game": self.features.game, "names": names}, tensors)

    @classmethod
    def load(cls, path: Path, game: str | None = None) -> Self:
        """Read a checkpoint, or the best one in a run folder. It must be for `game`, if given."""
        path = checkpoint_file(path)
        header, tensors = FORMAT.load(path)
        try:
            features = features_of(header.get("game", ""))
            if game is not None and state_class(game).game != features.game:
                raise InputError(f"it plays {features.game}, not {game}")
            names = header["names"] if isinstance(header.get("names"), dict) else {}
            weights, baseline = (
                _by_name(names.get(part), tensors.get(part), list(known))
                for part, known in (("weights", features.moves), ("baseline", features.state))
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return cls(features, weights, baseline)


def softmax(scores: Array, temperature: float = 1.0) -> Array:
    """At temperature 0, the best scores share all of the probability."""
    gaps = scores - scores.max()
    odds = np.exp(gaps / temperature) if temperature > 1e-9 else gaps > -1e-9
    return odds / odds.sum()


def pick(chances: Array, fraction: float) -> int:
    """The index that a random `fraction` draws. `Generator.choice` is far slower."""
    totals = chances.cumsum()
    return int(totals.searchsorted(fraction * totals[-1], side="right"))


def _by_name(names: Any, stored: Array | None, known: list[str]) -> Array:
    """Weights in the order of `known`. A feature that is newer than the file counts for nothing."""
    if not isinstance(names, list) or stored is None or stored.shape != (len(names),):
        raise InputError("the weights do not match their names")
    if stored.dtype.kind != "f" or not (abs(stored.astype(float)) <= _LARGEST_WEIGHT).all():
        raise InputError(f"a weight is not a number between ±{_LARGEST_WEIGHT:,.0f}")
    weights = np.zeros(len(known))
    for name, weight in zip(names, stored, strict=True):
        if name not in known:
            raise unknown("feature", name, known)
        weights[known.index(name)] = weight
    return weights
