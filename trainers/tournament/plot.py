"""The ratings as a picture."""

import math
import textwrap
from dataclasses import astuple

from trainers.tournament.standings import Standings

_INK = "#1668c7"


def ratings_plot(standings: Standings) -> bytes:
    """A PNG with each player's Elo and its interval, the strongest at the top.

    An open end is an arrow.
    """
    from trainers.figures import Figure  # here, as matplotlib takes half a second to load

    rows = sorted(
        zip(standings.ratings(), standings.plan.names, strict=True), key=lambda row: row[0].elo
    )
    figure = Figure(figsize=(8, 1.3 + 0.55 * len(rows)), dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="#c3c9d1", linewidth=1)
    known = [end for rating, _ in rows for end in astuple(rating) if math.isfinite(end)]
    margin = 0.1 * max(max(known) - min(known), 100)
    for height, (rating, _) in enumerate(rows):
        low, high = max(rating.low, min(known) - margin), min(rating.high, max(known) + margin)
        axes.plot([low, high], [height, height], color=_INK, linewidth=2, alpha=0.5)
        for end, drawn, arrow in ((rating.low, low, "<"), (rating.high, high, ">")):
            if math.isinf(end):
                axes.plot(drawn, height, arrow, color=_INK, alpha=0.5)
        axes.plot(rating.elo, height, "o", color=_INK)
        label = f"{round(rating.elo):+}" if rating.low < rating.high else "0 (reference)"
        axes.annotate(label, (rating.elo, height), (0, 6), textcoords="offset points", ha="center")
    labels = ["\n".join(textwrap.wrap(name, 36, max_lines=3)) for _, name in rows]
    axes.set_yticks(range(len(rows)), labels)
    axes.set(ylim=(-0.5, len(rows) - 0.3), xlabel="Elo, with 95% intervals")
    axes.set_title(f"{standings.games:,} games, {standings.plan.start.rules} rules", loc="left")
    axes.margins(x=0.08)
    axes.spines[["top", "right"]].set_visible(False)
    return figure.as_bytes("png")
