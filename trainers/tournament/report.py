"""A tournament's results as JSON, as text and as a picture."""

import itertools
import math
import textwrap
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

from trainers.evaluation.statistics import Rating, finite_or_none, interval_text
from trainers.outputs import format_table
from trainers.tournament.plan import Match
from trainers.tournament.standings import Standings

_INK = "#1668c7"
_SMALL_FIELD = 12  # players; of more, the matches are too many to print


def as_json(standings: Standings) -> dict[str, Any]:
    """With two policies, the first one's result is also at the top level."""
    plan = standings.plan
    matches = [_match_json(standings, match) for match in standings.matches]
    players = [
        {
            "name": name,
            "rank": rank,
            **player.score.as_json(),
            "elo": rating.elo,
            "elo_interval": [finite_or_none(rating.low), finite_or_none(rating.high)],
            "seconds": player.seconds,
            "seconds_per_move": player.seconds_per_move,
            "forfeits": dict(player.forfeits),
            "first_forfeit": player.first_forfeit or None,
        }
        for name, player, rating, rank in zip(
            plan.names, standings.players, standings.ratings(), standings.ranks(), strict=True
        )
    ]
    return {
        **(matches[0] if len(matches) == 1 else {}),
        "game": plan.start.game,
        "rules": plan.start.rules,
        "seed": plan.seed,
        "games": standings.games,
        "from_folder": standings.from_folder or 0,
        "finished": not standings.games_left,
        "reference": plan.names[standings.reference],
        "players": players,
        "matches": matches,
    }


def _match_json(standings: Standings, match: Match) -> dict[str, Any]:
    result, sprt = standings.matches[match], standings.plan.sprt
    score = result.score
    return {
        "first": standings.plan.names[match[0]],
        "second": standings.plan.names[match[1]],
        **score.as_json(),
        "score_interval": score.interval(),
        "elo": score.elo,
        "elo_interval": list(map(finite_or_none, score.elo_interval())),
        "repetitive": result.is_repetitive,
        "sprt": sprt and {"llr": sprt.log_likelihood_ratio(score), "accepted": result.verdict},
    }


def running_score(standings: Standings) -> str:
    """A few words for the progress bar."""
    scores = [player.score for player in standings.players]
    if len(scores) > _SMALL_FIELD:
        return "games"
    if len(scores) > 2:
        return "scores " + " ".join(f"{score.score:.0%}" for score in scores)
    score, sprt = standings.matches[0, 1].score, standings.plan.sprt
    return f"{score}" + (f", LLR {sprt.log_likelihood_ratio(score):+.2f}" if sprt else "")


def as_text(standings: Standings) -> str:
    """The ratings, the cross table, each match, and whatever the reader should know."""
    ratings, ranks = standings.ratings(), standings.ranks()
    order = sorted(range(len(ranks)), key=lambda entrant: (ranks[entrant], -ratings[entrant].elo))
    parts = [_rating_table(standings, order)]
    if len(order) <= _SMALL_FIELD:
        parts.append(_cross_table(standings, order))
        parts.append([_match_line(standings, match) for match in standings.matches])
    parts.append(list(_remarks(standings, ratings)))
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _rating_table(standings: Standings, order: list[int]) -> list[str]:
    """The leads over the next in `order` stay tight where the reference is far away."""
    ratings, ranks, reference = standings.ratings(), standings.ranks(), standings.reference
    rows = [["Rank", "Elo", "95% interval", "Score", "Games", "Forfeits", "ms a move"]]
    for entrant in order:
        rating, player = ratings[entrant], standings.players[entrant]
        score, pace = player.score, player.seconds_per_move
        rows.append(
            [
                str(ranks[entrant]),
                f"{round(rating.elo):+}",
                "reference"
                if entrant == reference
                else interval_text(rating.low, rating.high, "+"),
                f"{score.score:.1%}" if score.games else "-",
                str(score.games),
                str(player.forfeits.total()),
                "-" if pace is None else f"{1000 * pace:,.1f}",
            ]
        )
    if 2 < len(order) <= _SMALL_FIELD:
        leads = itertools.starmap(standings.fit().lead, itertools.pairwise(order))
        cells = [_elo_text(lead.elo, lead.low, lead.high) for lead in leads]
        for row, cell in zip(rows, ["Lead over the next", *cells, ""], strict=True):
            row.insert(3, cell)
    return _named(rows, ["Policy", *(standings.plan.names[entrant] for entrant in order)])


def _cross_table(standings: Standings, order: list[int]) -> list[str]:
    def cell(entrant: int, other: int) -> str:
        if not (match := standings.matches.get((min(entrant, other), max(entrant, other)))):
            return "."
        score = match.score
        won, lost = (score.wins, score.losses) if entrant < other else (score.losses, score.wins)
        return f"{won}-{score.draws}-{lost}"

    rows = [["#", *(f"vs {rank}" for rank in range(1, len(order) + 1))]]
    for rank, entrant in enumerate(order, 1):
        rows.append([str(rank), *(cell(entrant, other) for other in order)])
    names = ["(won-drawn-lost)", *(standings.plan.names[entrant] for entrant in order)]
    return _named(rows, names)


def _match_line(standings: Standings, match: Match) -> str:
    result, sprt = standings.matches[match], standings.plan.sprt
    first, second = (standings.plan.names[entrant] for entrant in match)
    elo = _elo_text(result.score.elo, *result.score.elo_interval())
    line = f"{first} against {second}: {result.score}, Elo {elo}"
    if not sprt:
        return line
    verdict = {
        "H1": f"H1 accepted: {first} leads by more than {sprt.elo0:g} Elo",
        "H0": f"H0 accepted: {first} does not lead by {sprt.elo1:g} Elo",
        None: "undecided, and more repeats would not help" if result.is_stopped else "undecided",
    }[result.verdict]
    return f"{line}\n  SPRT: {verdict} (LLR {sprt.log_likelihood_ratio(result.score):+.2f})"


def _remarks(standings: Standings, ratings: list[Rating]) -> Iterator[str]:
    names = standings.plan.names
    if (old := standings.from_folder) is not None:
        yield f"Games: {old:,} from the folder, and {standings.games - old:,} played now."
    for name, player in zip(names, standings.players, strict=True):
        if player.forfeits:
            kinds = ", ".join(f"{ending}: {count}" for ending, count in player.forfeits.items())
            share = f"{player.forfeits.total()} of {player.score.games} games"
            yield f"{name} forfeited {share} ({kinds}). The first: {player.first_forfeit}"
    repetitive = [item for item in standings.matches.items() if item[1].is_repetitive]
    for (first, second), result in repetitive[:_SMALL_FIELD]:
        yield (
            f"{names[first]} and {names[second]} repeat the same games. Repeats are no "
            f"evidence, so their {result.score.games:,} games count as "
            f"{result.score.games * result.score.independent_share:,.0f}."
        )
    if len(repetitive) > _SMALL_FIELD:
        yield f"So do {len(repetitive) - _SMALL_FIELD:,} more pairs of players."
    if any(math.isinf(rating.high - rating.low) for rating in ratings):
        yield 'An end is "open" where the games give no bound, as after a clean sweep.'


def _elo_text(elo: float, low: float, high: float) -> str:
    return f"{round(elo):+} ({interval_text(low, high, '+')})"


def _named(rows: list[list[str]], names: list[str]) -> list[str]:
    named = [[*row, name] for row, name in zip(rows, names, strict=True)]
    return format_table(named, ">" * len(rows[0]) + "<").splitlines()


def ratings_plot(standings: Standings) -> bytes:
    """A PNG with each player's Elo and its interval, the strongest at the top.

    An open end is an arrow.
    """
    from trainers.figures import Figure  # here, as matplotlib takes half a second to load

    rows = sorted(
        zip(standings.ratings(), standings.plan.names, strict=True), key=lambda row: row[0].elo
    )
    pitch = 0.55 if len(rows) <= _SMALL_FIELD else 0.35  # inches
    figure = Figure(figsize=(8, 1.3 + pitch * len(rows)), dpi=120, layout="constrained")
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
