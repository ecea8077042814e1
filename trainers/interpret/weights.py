"""What a linear policy's weights say, and how much each one matters in play."""

import math
from typing import NamedTuple

import numpy as np

from algorithms.linear import LinearModel
from trainers.core.folder import evenly_spaced
from trainers.interpret import plots
from trainers.interpret.finding import Cell, Finding
from trainers.interpret.study import InterpretedRun
from uttt_env.kernels.compiler import Array

_WEAKEST_RULE = 0.2  # in weight
_STRENGTHS = (
    (3.0, "Strongly prefer", "Strongly avoid"),
    (1.0, "Prefer", "Avoid"),
    (0.0, "Lean towards", "Lean away from"),
)
_SCALES = np.linspace(-1, 2, 7)
_MOST_CHECKPOINTS = 200


def weights(study: InterpretedRun) -> list[Finding]:
    model = study.model
    moves = "A score is the sum of features times weights. Each 1 multiplies a move's odds by 2.7."
    state = "Features times weights add up to the result that the mover expects, from -1 to 1."
    return [
        _ranked("Weights of moves", moves, model.features.moves, model.weights, "A move that"),
        _ranked("Weights of the baseline", state, model.features.state, model.baseline, "Meaning"),
    ]


def _ranked(title: str, text: str, meanings: dict[str, str], values: Array, lead: str) -> Finding:
    order = np.argsort(-values, kind="stable")
    names = [list(meanings)[index] for index in order]
    rows: list[list[Cell]] = [
        [name, float(value), meanings[name]]
        for name, value in zip(names, values[order], strict=True)
    ]
    figure = plots.bars(names, {"": values[order]}, "Weight")
    return Finding(title, text, ["Feature", "Weight", lead], rows, figure)


class _Sample:
    """The moves of many decisions in one matrix, to try other weights on all of them at once."""

    def __init__(self, study: InterpretedRun) -> None:
        self.moves = np.concatenate([made.choice.moves for made in study.decisions]).astype(float)
        self._sizes = [len(made.chances) for made in study.decisions]
        self._starts = np.cumsum([0, *self._sizes[:-1]])

    def each(self, operation: np.ufunc, values: Array) -> Array:
        """Reduce the values of each decision's moves to one."""
        return operation.reduceat(values, self._starts)

    def chances(self, weights: Array, is_greedy: bool = False) -> Array:
        scores = self.moves @ weights
        gaps = scores - self.each(np.maximum, scores).repeat(self._sizes)
        odds = (gaps > -1e-9).astype(float) if is_greedy else np.exp(gaps)
        return odds / self.each(np.add, odds).repeat(self._sizes)

    def tops(self, feature: int) -> tuple[Array, Array]:
        """The decisions where a feature tells moves apart, and the moves with the most of it."""
        values = self.moves[:, feature]
        most = self.each(np.maximum, values)
        return most > self.each(np.minimum, values), values == most.repeat(self._sizes)


class _Effect(NamedTuple):
    """What a feature does, in percent of the decisions."""

    name: str
    weight: float
    applies: float
    changes_best: float
    shifts: float


def _scaled(model: LinearModel, feature: int, scale: float) -> Array:
    weights = model.weights.copy()
    weights[feature] *= scale
    return weights


def _effects(study: InterpretedRun) -> list[_Effect]:
    """The most important first."""
    model, sample, effects = study.model, _Sample(study), []
    chances, was_best = sample.chances(model.weights), sample.chances(model.weights, True) > 0
    for feature, name in enumerate(model.features.moves):
        without = _scaled(model, feature, 0)
        shares = (
            sample.tops(feature)[0],
            sample.each(np.add, sample.chances(without, True) * ~was_best),
            sample.each(np.add, abs(sample.chances(without) - chances)) / 2,
        )
        percents = (100 * float(share.mean()) for share in shares)
        effects.append(_Effect(name, float(model.weights[feature]), *percents))
    return sorted(effects, key=lambda effect: -effect.shifts)


def importance(study: InterpretedRun) -> list[Finding]:
    effects = _effects(study)
    text = (
        f"Each weight in turn is set to 0, over {len(study.decisions):,} decisions from self-play: "
        "how often the feature tells moves apart, how often the best move changes without it, and "
        "how much probability goes to other moves."
    )
    columns = ["Feature", "Weight", "Applies, %", "Best move changes, %", "Probability moved, %"]
    names, *_, changes, shifts = zip(*effects, strict=True)
    series = {"Probability moved": np.array(shifts), "Best move changes": np.array(changes)}
    figure = plots.bars(names, series, "Without the feature, %")
    return [Finding("Importance", text, columns, [list(effect) for effect in effects], figure)]


def summary(study: InterpretedRun) -> list[Finding]:
    rows: list[list[Cell]] = []
    for effect in _effects(study):
        if (size := abs(effect.weight)) >= _WEAKEST_RULE:
            verbs = next(verbs for least, *verbs in _STRENGTHS if size >= least)
            meaning = study.model.features.moves[effect.name]
            times = math.exp(min(size, 100))
            odds = f"{'×÷'[effect.weight < 0]} {times:,.{1 if times < 10 else 0}f}"
            rows.append([f"{verbs[effect.weight < 0]} a move that {meaning}.", odds, effect.shifts])
    text = (
        "The rules that sway the most decisions come first. Odds are against a move that is alike "
        "in all else, and those of several rules multiply."
    )
    text = text if rows else "No weight is large enough yet to make a rule."
    return [Finding("Strategy", text, ["Rule", "Odds", "Probability moved, %"], rows)]


def what_if(study: InterpretedRun) -> list[Finding]:
    model, sample, curves = study.model, _Sample(study), {}
    for feature, name in enumerate(model.features.moves):
        applies, is_top = sample.tops(feature)
        if applies.any():
            tried = (sample.chances(_scaled(model, feature, scale)) for scale in _SCALES)
            chosen = [100 * sample.each(np.add, each * is_top)[applies].mean() for each in tried]
            curves[name] = _SCALES, chosen
    text = (
        "Each weight in turn is multiplied by -1 to 2. The figures say how often, in percent, the "
        "policy would then play a move with the most of that feature, where moves differ in it."
    )
    rows: list[list[Cell]] = [[name, *map(float, chosen)] for name, (_, chosen) in curves.items()]
    figure = plots.panels(curves, "Times the learned weight", "Played, %", share_y=True)
    return [Finding("What if", text, ["Feature", *(f"× {s:g}" for s in _SCALES)], rows, figure)]


def evolution(study: InterpretedRun) -> list[Finding]:
    saved = dict(evenly_spaced(list(study.checkpoints().items()), _MOST_CHECKPOINTS))
    history = [LinearModel.load(path, study.start.game).weights for path in saved.values()]
    by_name = dict(zip(study.model.features.moves, np.transpose(history), strict=True))
    shown = evenly_spaced(list(enumerate(saved)), 6)
    rows: list[list[Cell]] = [
        [name, *(float(values[index]) for index, _ in shown)] for name, values in by_name.items()
    ]
    columns = ["Feature", *(str(iteration) for _, iteration in shown)]
    curves = {name: (list(saved), values) for name, values in by_name.items()}
    figure = plots.panels(curves, "Iteration", "Weight")
    return [Finding("Evolution", "The weights, by iteration.", columns, rows, figure)]
