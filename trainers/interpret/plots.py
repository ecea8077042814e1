"""The few kinds of plot that findings use."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trainers.figures import Figure
from uttt_env.kernels.compiler import Array

_FOR, _AGAINST = "#1668c7", "#d9541e"


def bars(names: Sequence[str], series: Mapping[str, Array], label: str) -> Figure:
    """A row of bars for each name. A single series is coloured by sign."""
    height = 1.1 + len(names) * (0.15 + 0.1 * len(series))
    figure = Figure(figsize=(8, height), layout="constrained")
    axes, thickness = figure.subplots(), 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        rows = np.arange(len(names)) - 0.4 + thickness * (index + 0.5)
        colours = [_FOR if value > 0 else _AGAINST for value in values]
        axes.barh(rows, values, thickness, label=name, color=None if len(series) > 1 else colours)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=label, ylim=(max(len(names), 1) - 0.5, -0.5), axisbelow=True)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.grid(axis="x", alpha=0.3)
    if len(series) > 1:
        figure.legend(loc="outside upper center", ncols=len(series), frameon=False)
    return figure


def panels(
    curves: Mapping[str, tuple[Any, Any]], x_label: str, y_label: str = "", share_y: bool = False
) -> Figure:
    """A small plot for each named pair of x and y."""
    figure, grid = _grid(len(curves), 2.7, 1.7, share_y)
    for axes, (name, (x, y)) in zip(grid, curves.items(), strict=True):
        axes.plot(x, y, color=_FOR, marker="." if len(x) <= 12 else "")
        axes.set_title(name, fontsize=9)
        axes.tick_params(labelsize=8)
        axes.grid(alpha=0.3)
    figure.supxlabel(x_label, fontsize=10)
    figure.supylabel(y_label, fontsize=10)
    return figure


def pictures(images: Mapping[str, Array]) -> Figure:
    figure, grid = _grid(len(images), 3, 3.2)
    for axes, (name, image) in zip(grid, images.items(), strict=True):
        axes.imshow(image)
        axes.set_title(name)
        axes.set_axis_off()
    return figure


def _grid(count: int, width: float, height: float, share_y: bool = False) -> tuple[Figure, Any]:
    columns = min(count, 4)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(width * columns, height * rows + 0.3), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=share_y).ravel()
    for unused in grid[count:]:
        unused.remove()
    return figure, grid[:count]
