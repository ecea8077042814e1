"""The course of reviewed games as a picture."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from trainers.reviews.games import Review
from uttt_env.errors import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_GAMES = 12
_SIDE_COLOURS = ("#1668c7", "#d9541e")
_MARKERS = {
    "inaccuracy": ("o", "#e9c33c"),
    "mistake": ("s", "#9b59b6"),
    "blunder": ("X", "#b3122b"),
}


def review_figure(reviews: Mapping[int, Review]) -> bytes:
    """A PNG with a graph for each game, by its number: the value for X after every move."""
    from trainers.figures import Figure  # here, as matplotlib takes half a second to load

    figure = Figure(figsize=(9, 0.4 + 3.2 * len(reviews)), dpi=120, layout="constrained")
    panels = figure.subplots(len(reviews), squeeze=False)[:, 0]
    for axes, (number, review) in zip(panels, reviews.items(), strict=True):
        _draw_values(axes, review)
        _draw_marks(axes, review)
        names = (printable(review.name(player))[:36] for player in range(2))
        title = "Game {}: {} (X) against {} (O)" if review.record.players else "Game {}"
        axes.set_title(title.format(number, *names), loc="left")
    entries = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=4, frameon=False)
    return figure.as_bytes("png")


def _draw_values(axes: "Axes", review: Review) -> None:
    points = [(0, _for_x(move.value_before, move.player)) for move in review.moves[:1]]
    points += [(move.number, _for_x(move.value_after, move.player)) for move in review.moves]
    plies, values = [ply for ply, _ in points], [value for _, value in points]
    axes.plot(plies, values, color="#2b313a", linewidth=1.3)
    for colour, clip in zip(_SIDE_COLOURS, (max, min), strict=True):
        is_ahead = [clip(value, 0) == value for value in values]
        axes.fill_between(plies, values, 0, is_ahead, True, color=colour, alpha=0.3, linewidth=0)
    for move in review.moves:
        if move.proven_after:
            span = (move.number - 0.5, move.number + 0.5)
            axes.axvspan(*span, color="#eceef1", linewidth=0, zorder=0, label="proven")
    axes.axhline(0, color="#c3c9d1", linewidth=1, zorder=1)
    axes.set_yticks([-1, -0.5, 0, 0.5, 1], ["O wins", "-0.5", "0", "+0.5", "X wins"])
    axes.set(xlim=(0, len(review.moves) + 0.5), ylim=(-1.3, 1.3), xlabel="Move")
    axes.locator_params(axis="x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_marks(axes: "Axes", review: Review) -> None:
    """A label goes on the side towards which the move pushed the value."""
    for move in review.moves:
        if move.mark:
            point = (move.number, _for_x(move.value_after, move.player))
            shape, colour = _MARKERS[move.mark]
            axes.plot(*point, shape, color=colour, markersize=7, label=move.mark)
            offset = (0, 11 if move.player else -11)
            axes.annotate(
                move.move, point, offset, textcoords="offset points", ha="center", va="center"
            )


def _for_x(value: float, player: int) -> float:
    return -value if player else value
