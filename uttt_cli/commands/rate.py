"""`uttt rate`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from uttt_cli.options import Game, Json, Seed, WorkerCount
from uttt_cli.output import ProgressBar, console, print_json

if TYPE_CHECKING:
    from trainers.evaluation.ladder import RatedPolicy
    from trainers.evaluation.statistics import Rating


def command(
    policy: Annotated[str, typer.Argument(help="Such as mcts or az:checkpoint=runs/mine.")],
    games: Annotated[int, typer.Option(help="Four times as many halve the interval.")] = 400,
    seed: Seed = 0,
    workers: WorkerCount = None,
    game: Game = "uttt",
    as_json: Json = False,
) -> None:
    """Rate a policy: its Elo on a fixed ladder, and its accuracy on solved positions."""
    from trainers.evaluation.ladder import rate

    def watch(played: int, rating: "Rating") -> None:
        show(played, games, f"games, Elo {rating.elo:z.0f}")

    with ProgressBar("games") as show:
        rated = rate(policy, games, seed, game=game, workers=workers, progress=watch)
    print_json(_as_object(rated)) if as_json else console().print(_as_text(rated))


def _as_object(rated: "RatedPolicy") -> dict[str, Any]:
    from trainers.evaluation.statistics import finite_or_none

    matches = {rung: score.as_json() for rung, score in rated.matches.items()}
    ends = {"low": finite_or_none(rated.low), "high": finite_or_none(rated.high)}
    return vars(rated) | ends | {"matches": matches}


def _as_text(rated: "RatedPolicy") -> str:
    from trainers.evaluation.rungs import own_scale
    from trainers.evaluation.statistics import interval_text
    from trainers.outputs import format_table

    stages = ", ".join(f"{stage} {share:.1%}" for stage, share in rated.accuracy_by_stage.items())
    interval = interval_text(rated.low, rated.high)
    elo = f"{rated.name}: Elo {rated.elo:z.0f} (95% interval {interval}), in {rated.games:,} games"
    if rated.accuracy is None:
        lines = [elo, own_scale(rated.game), ""]
    else:
        accuracy = f"Keeps the exact value in {rated.accuracy:.1%} of solved positions ({stages})"
        lines = [f"{elo} on ladder {rated.ladder}", accuracy, ""]
    rows = [
        (rated.rungs[rung], f"{score.score:.1%}", score.games, rung)
        for rung, score in reversed(rated.matches.items())
    ]
    return "\n".join([*lines, format_table([("Elo", "Score", "Games", "Rung"), *rows], ">>><")])
