"""Reviewed games, as an object for JSON, as text and as a picture."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from trainers.evaluation.review import THRESHOLDS, Review, ReviewedMove, mistakes_by_stage
from trainers.outputs import format_table
from uttt_cli.games import summary
from uttt_env.errors import printable

_RESULTS = {1.0: "win", 0.0: "draw", -1.0: "loss"}

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_GAMES = 12
_SIDE_COLOURS = ("#1668c7", "#d9541e")
_MARKERS = {
    "inaccuracy": ("o", "#e9c33c"),
    "mistake": ("s", "#9b59b6"),
    "blunder": ("X", "#b3122b"),
}


def as_object(reviews: Mapping[int, Review]) -> dict[str, Any]:
    games = [_game_object(number, review) for number, review in reviews.items()]
    return {"games": games, "players": mistakes_by_stage(reviews.values())}


def _game_object(number: int, review: Review) -> dict[str, Any]:
    record = review.record
    return {
        "number": number,
        "game": record.start.game,
        "rules": record.start.rules,
        "start": record.start.notation(),
        "players": record.players,
        "winner": record.winner,
        "ending": record.ending,
        "policy": review.policy,
        "decisive": review.decisive and review.decisive.number,
        "moves": [vars(move) | {"proven": move.proven, "mark": move.mark} for move in review.moves],
    }


def as_text(reviews: Mapping[int, Review], all_moves: bool) -> str:
    """A table of moves for one game. Of several, a verdict on each and a table of the players."""
    parts = []
    for number, review in reviews.items():
        lines = [f"Game {number}: {summary(review.record)}"]
        listed = [move for move in review.moves if all_moves or (move.mark and len(reviews) == 1)]
        if listed:
            lines += ["", _move_table(listed), ""]
        parts.append("\n".join([*lines, _verdict(review)]))
    if len(reviews) > 1:
        parts.append(_player_table(list(reviews.values())))
    return "\n\n".join(parts)


def _move_table(moves: Sequence[ReviewedMove]) -> str:
    rows = [
        [
            f"{move.number}.",
            f"{'XO'[move.player]} {move.move}",
            move.best,
            _value(move.value_before, move.proven_before),
            _value(move.value_after, move.proven_after),
            "(given)" if move.given else move.mark or "",
        ]
        for move in moves
    ]
    return format_table([["", "Move", "Best", "Before", "After", "Mark"], *rows], "><<>><")


def _player_table(reviews: Sequence[Review]) -> str:
    rows = [
        [name, stage, *map(str, counts.values())]
        for name, stages in mistakes_by_stage(reviews).items()
        for stage, counts in stages.items()
    ]
    return format_table(
        [["Player", "Stage", "Moves", *map(str.title, THRESHOLDS)], *rows], "<<>>>>"
    )


def _verdict(review: Review) -> str:
    if not review.moves:
        return "There is no move to review."
    estimated = [move.number for move in review.moves if not move.proven]
    first_exact = max(estimated, default=0) + 1
    sentences = [f"Exact from move {first_exact}."] if first_exact <= len(review.moves) else []
    if move := review.decisive:
        sentences.append(
            f"{'XO'[move.player]} threw away a proven {_RESULTS[move.value_before]} with "
            f"{move.number}. {move.move}; {move.best} keeps it."
        )
    else:
        marks = sum(bool(move.mark) for move in review.moves)
        sentences.append(f"Moves marked: {marks}." if marks else "No mistake was found.")
    return " ".join(sentences)


def _value(value: float, is_proven: bool) -> str:
    return _RESULTS[value] if is_proven else f"{value:+z.2f}"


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
