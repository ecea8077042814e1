"""The weights of a linear policy, which are what its checkpoint holds."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from algorithms.games import features_of
from algorithms.games.features import MAX_FEATURES, Choice, Features, move_features
from algorithms.search.uct import play_out
from algorithms.tensor_files import TensorFormat, checkpoint_file
from uttt_env.errors import InputError, naming, unknown
from uttt_env.games import state_class
from uttt_env.games.operations import MAX_ACTIONS, ONGOING, legal_moves, outcome, play
from uttt_env.kernels.compiler import Array, Record, inline
from uttt_env.kernels.intrinsics import scratch
from uttt_env.kernels.rng import random_fraction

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
        with naming(path):
            features = features_of(header.get("game", ""))
            if game is not None and state_class(game).game != features.game:
                raise InputError(f"it plays {features.game}, not {game}")
            names = header["names"] if isinstance(header.get("names"), dict) else {}
            weights, baseline = (
                _by_name(names.get(part), tensors.get(part), list(known))
                for part, known in (("weights", features.moves), ("baseline", features.state))
            )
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


@inline
def write_chances(weights: Array, position: Record, actions: Array, chances: Array) -> int:
    """Write the legal actions with the probability of each, and count them."""
    values = scratch(MAX_FEATURES, np.float32)
    count, highest, total = legal_moves(position, actions), -np.inf, 0.0
    for index in range(count):
        move_features(position, actions[index], values)
        score = 0.0
        for feature in range(len(weights)):
            score += weights[feature] * values[feature]
        chances[index], highest = score, max(highest, score)
    for index in range(count):
        chances[index] = math.exp(chances[index] - highest)
        total += chances[index]
    for index in range(count):
        chances[index] /= total
    return count


@inline
def draw(chances: Array, count: int, rng: Array) -> int:
    """An index below `count`, at random."""
    left = random_fraction(rng)
    for index in range(count - 1):
        left -= chances[index]
        if left < 0:
            return index
    return count - 1


class LinearPlayout(NamedTuple):
    """Both sides follow the linear policy to the end of the game."""

    weights: Array


@play_out.implement(LinearPlayout)
def _play_out(playout: Any, position: Record, rng: Array) -> float:
    actions, chances = scratch(MAX_ACTIONS, np.uint8), scratch(MAX_ACTIONS, np.float64)
    while position.result == ONGOING:
        count = write_chances(playout.weights, position, actions, chances)
        play(position, actions[draw(chances, count, rng)])
    return float(outcome(position, 0))
