"""Playing a tournament to its end."""

import contextlib
import os
from collections.abc import Callable

from trainers.evaluation.play import play_games
from trainers.tournament.folder import ResultsFolder
from trainers.tournament.plan import Plan, Schedule
from trainers.tournament.standings import Standings, match_of
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.files import user_path


def run_tournament(
    plan: Plan,
    workers: Workers | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Callable[[Standings], None] = lambda standings: None,
) -> Standings:
    """Play the games of `plan` that `out` does not hold yet, by default on a thread a core.

    `progress` is shown the standings before the first of them, and after each. A callable is used
    as it is, and never copied or closed, so with one the games are played one at a time.
    """
    if plan.has_callable and workers and workers.count > 1:
        raise InputError("a callable plays one game at a time; for more workers, use py:factory=")
    standings, schedule = Standings(plan), Schedule(plan)
    entrants = [entrant.tried() for entrant in plan.entrants()]  # before any file is written

    with contextlib.ExitStack() as stack:
        workers = workers or stack.enter_context(Workers(1 if plan.has_callable else None))
        folder = stack.enter_context(ResultsFolder(user_path(out), plan)) if out else None
        for pairing, record in folder.resume(schedule) if folder else ():
            standings.add(pairing, record)
        standings.from_folder = standings.games if folder else None
        progress(standings)

        pairings = schedule.in_rounds(standings.is_stopped)
        played = stack.enter_context(contextlib.closing(play_games(entrants, pairings, workers)))
        for pairing, record in played:
            if standings.is_stopped(match_of(pairing)):
                continue  # begun before the verdict; how many were depends on the workers
            if folder:
                folder.add(pairing, record)
            standings.add(pairing, record)
            progress(standings)
            if plan.sprt and not standings.games_left:
                break
        played.close()
        if folder:
            folder.summarise(standings)
    return standings
