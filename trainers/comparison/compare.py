"""`compare`: from run folders to learning curves."""

import itertools
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Annotated

from pydantic import Field

from algorithms.options import MAX_SIMULATIONS, GameName, Integer, Threads, checked
from trainers.comparison.checkpoints import History, Rater, comparable, shared_points
from trainers.comparison.curves import Group, Point, RunCurve, mean_point
from trainers.comparison.groups import StoredRun, find_runs, grouped
from trainers.comparison.report import output_files, write_folder
from trainers.core.folder import evenly_spaced
from trainers.evaluation.ladder import GameCount, Ladder
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.files import user_path
from uttt_env.games import state_class


@checked
def compare(
    runs: str | Path | list[str | Path],
    out: Path | None = None,
    *,
    games: GameCount = 100,
    points: Annotated[Integer, Field(ge=2, le=1000)] = 8,
    simulations: Annotated[Integer, Field(ge=0, le=MAX_SIMULATIONS)] | None = None,
    modules: Sequence[str] = (),
    game: GameName | None = None,
    workers: Threads | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Group]:
    """Rate up to `points` checkpoints of each run in `games` games, and average over seeds.

    Each of `runs` is a run or a folder of runs, perhaps as `LABEL=path`. `out` is a folder for the
    figure and the table.
    Networks search with `simulations`: by default 32, but none for those of `train_ppo`.
    `modules` name the classes of runs with their own, and `game` is that of a game of your
    own. `progress` is told how many ratings are done.
    """
    found = find_runs(runs if isinstance(runs, list) else [runs])
    game = _game_of(found, game)
    rater = Rater(games, simulations, modules, game)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Workers(workers) as pool,
        Ladder(pool, game) as ladder,
    ):
        members = {
            name: [History(run, rater.module_for(run)) for run in seeds]
            for name, seeds in grouped(found).items()
        }
        for number, history in enumerate(itertools.chain(*members.values())):
            history.restore_start(Path(scratch, str(number)))
        members = {name: comparable(seeds) for name, seeds in members.items()}
        plans = {
            name: evenly_spaced(shared_points(seeds), points) for name, seeds in members.items()
        }
        files = out and output_files(user_path(out), [run.folder for run in found])
        done, total = itertools.count(1), sum(len(at) for plan in plans.values() for at in plan)

        def rated(history: History, iteration: int) -> Point:
            rating = rater.rate(history, iteration, ladder)
            progress(next(done), total)
            effort = history.games_at(iteration), history.seconds_at(iteration)
            return Point(iteration, *effort, *astuple(rating))

        groups = []
        for name, seeds in members.items():
            rows = [list(map(rated, seeds, iterations)) for iterations in plans[name]]
            curves = [
                RunCurve(os.fspath(seed.run.folder), seed.run.seed, list(column))
                for seed, column in zip(seeds, zip(*rows, strict=True), strict=True)
            ]
            mean = list(map(mean_point, rows))
            is_cut_short = plans[name][-1] != tuple(max(seed.checkpoints) for seed in seeds)
            simulations = rater.simulations_for(seeds[0].run)
            groups.append(Group(name, simulations, mean, curves, is_cut_short, game))
    if files:
        write_folder(files, groups)
    return groups


def _game_of(runs: list[StoredRun], given: str | None) -> str:
    first = runs[0]
    for run in runs:
        if state_class(run.game) is not state_class(first.game):
            raise InputError(
                f"these are runs of different games: {first.folder} plays {first.game}, "
                f"and {run.folder} plays {run.game}"
            )
    game = state_class(first.game).game
    if given and given.partition("@")[0] != game.partition("@")[0]:
        raise InputError(f"{first.folder} plays {game}, not {given}")
    return game
