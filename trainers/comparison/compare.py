"""`compare`: from run folders to learning curves."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Annotated

from pydantic import Field

from algorithms.options import MAX_SIMULATIONS, Threads, Whole, checked
from trainers.comparison.checkpoints import Rater
from trainers.comparison.curves import Group, Point, RunCurve, mean_curve
from trainers.comparison.folder import check_folder, write_folder
from trainers.comparison.groups import StoredRun, find_runs, grouped
from trainers.comparison.history import History
from trainers.interpret.study import spread
from trainers.rating.ladder import Games, Ladder
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.files import user_path


@checked
def compare(
    runs: Path | list[Path],
    out: Path | None = None,
    *,
    games: Games = 100,
    points: Annotated[Whole, Field(ge=2, le=1000)] = 8,
    simulations: Annotated[Whole, Field(ge=0, le=MAX_SIMULATIONS)] | None = None,
    modules: Sequence[str] = (),
    workers: Threads | None = None,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> list[Group]:
    """Rate up to `points` checkpoints of each run in `games` games, and average over seeds.

    Each of `runs` is a run or a folder of runs. `out` is a folder for the figure and the table.
    Networks search with `simulations`: by default 32 for those of `train_az`, and none for others.
    `modules` name the classes of runs with their own. `watch` is told how many ratings are done.
    """
    found = find_runs(runs if isinstance(runs, list) else [runs])
    _check_game(found)
    rater = Rater(games, simulations, modules)
    with tempfile.TemporaryDirectory() as scratch, Workers(workers) as pool, Ladder(pool) as ladder:
        histories = list(map(History, found))
        for number, history in enumerate(histories):
            history.restore_start(Path(scratch, str(number)), rater.module_for(history.run))
        if out:
            check_folder(user_path(out), [run.folder for run in found])

        jobs = [
            (history, *checkpoint)
            for history in histories
            for checkpoint in spread(list(history.checkpoints.items()), points)
        ]
        curves = {run.folder: RunCurve(os.fspath(run.folder), run.seed, []) for run in found}
        for done, (history, iteration, file) in enumerate(jobs, 1):
            rating = rater.rate(history.run, iteration, file, ladder)
            effort = history.games_at(iteration), history.seconds_at(iteration)
            curves[history.run.folder].points.append(Point(iteration, *effort, *astuple(rating)))
            watch(done, len(jobs))

    groups = []
    for name, members in grouped(found).items():
        seeds = [curves[run.folder] for run in members]
        mean = mean_curve([curve.points for curve in seeds])
        groups.append(Group(name, rater.simulations_for(members[0]), mean, seeds))
    if out:
        write_folder(user_path(out), groups)
    return groups


def _check_game(runs: list[StoredRun]) -> None:
    first = runs[0]
    for run in runs:
        if run.game != first.game:
            raise InputError(
                f"these are runs of different games: {first.folder} plays {first.game}, "
                f"and {run.folder} plays {run.game}"
            )
    if first.game != "uttt":
        raise InputError(f"the ladder is for uttt, but {first.folder} plays {first.game}")
