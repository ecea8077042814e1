"""A comparison's figure: Elo against games and against time, and where each seed ended."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from trainers.comparison.curves import Group
from trainers.figures import Figure

# Okabe and Ito's colours, which readers who are colour-blind can tell apart.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_DASHES = "-", "--", ":", "-."
_LEGEND_WIDTH = 110  # characters


def learning_curves(groups: list[Group]) -> Figure:
    searches = [_search(group) for group in groups]
    is_one_search = len(set(searches)) == 1
    labels = [_label(group, is_one_search) for group in groups]
    columns = max(1, min(len(labels), _LEGEND_WIDTH // (max(map(len, labels)) + 8)))
    lines = sum(label.count("\n") + 1 for label in labels) / columns
    figure = Figure(figsize=(9, 3.3 + 0.22 * lines), dpi=150, layout="constrained")
    widths = [3, 3, min(0.3 + 0.25 * len(groups), 3)]
    by_games, by_time, ends = figure.subplots(1, 3, width_ratios=widths)
    by_time.sharey(by_games)

    longest = max(group.points[-1].seconds for group in groups)
    unit, size = ("Hours", 3600) if longest > 4 * 3600 else ("Minutes", 60)
    means = []
    for number, group in enumerate(groups):
        dashes, colour = divmod(number, len(_COLOURS))
        style = {"color": _COLOURS[colour], "linestyle": _DASHES[dashes % len(_DASHES)]}
        means.append(_draw_curves(by_games, group, "games", 1, style))
        _draw_curves(by_time, group, "seconds", size, style)
        _draw_ends(ends, group, number, style)

    elo = "Elo" if groups[0].game == "uttt" else f"Elo in {groups[0].game.partition('@')[0]}"
    by_games.set(xlabel="Training games", ylabel=elo + f", with {searches[0]}" * is_one_search)
    by_games.xaxis.set_major_formatter(EngFormatter(sep=""))
    by_time.set(xlabel=f"{unit} of training")
    by_time.tick_params(labelleft=False)
    ends.set(xlabel="Final Elo\n(95% band)", xticks=[], xlim=(-0.6, len(groups) - 0.4))
    for axes in by_games, by_time, ends:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)

    # Some versions of matplotlib leave out a label that starts with an underscore.
    blanks = [" "] * len(labels)
    legend = figure.legend(means, blanks, loc="outside lower center", ncols=columns, frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return figure


def _draw_curves(
    axes: Axes, group: Group, field: str, unit: float, style: dict[str, Any]
) -> Line2D:
    """A thin line for each seed, under the mean. A lone seed shows its ratings' intervals."""
    *seeds, (along, elos) = (
        ([getattr(point, field) / unit for point in curve], [point.elo for point in curve])
        for curve in (*(run.points for run in group.runs), group.points)
    )
    if len(seeds) == 1:
        lows, highs = zip(*((point.low, point.high) for point in group.points), strict=True)
        axes.fill_between(along, lows, highs, color=style["color"], alpha=0.15, linewidth=0)
    for seed in seeds:
        axes.plot(*seed, linewidth=0.6, alpha=0.5, **style)
    return axes.plot(along, elos, linewidth=1.8, marker="o", markersize=3, zorder=3, **style)[0]


def _draw_ends(axes: Axes, group: Group, place: int, style: dict[str, Any]) -> None:
    """The last ratings and their mean's interval, on a finer scale than the curves'."""
    elos = [run.points[-1].elo for run in group.runs]
    places = place + np.linspace(-0.3, 0.3, len(elos) + 2)[1:-1]
    axes.scatter(places, elos, s=14, color=style["color"], alpha=0.6, linewidth=0)
    end = group.points[-1]
    axes.plot([place - 0.35, place + 0.35], [end.elo] * 2, linewidth=1.8, **style)
    axes.fill_between(
        [place - 0.35, place + 0.35],
        end.low,
        end.high,
        color=style["color"],
        alpha=0.15,
        linewidth=0,
    )


def _search(group: Group) -> str:
    return f"{group.simulations} simulations" if group.simulations else "no search"


def _label(group: Group, is_one_search: bool) -> str:
    seeds = f"{len(group.runs)} seed{'s' * (len(group.runs) > 1)}"
    notes = seeds if is_one_search else f"{seeds}, {_search(group)}"
    return textwrap.fill(f"{group.name} ({notes})", _LEGEND_WIDTH - 20)
