"""Playing a tournament to its end."""

import contextlib
import os
from collections.abc import Callable

from algorithms.policies.child import add_to_log
from trainers.evaluation.play import play_games, shares_processes
from trainers.tournament.folder import ResultsFolder, log_of
from trainers.tournament.plan import Plan, Schedule
from trainers.tournament.standings import Standings, match_of
from trainers.tournament.trials import try_all
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.files import user_path


def run_tournament(
    plan: Plan,
    workers: Workers | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Callable[[Standings], None] = lambda standings: None,
    update: bool = False,
) -> Standings:
    """Play the games of `plan` that `out` does not hold yet, by default on a thread a core.

    `progress` is shown the standings before the first of them, and after each. A callable is used
    as it is, and never copied or closed, so with one the games are played one at a time.

    With `update`, `out` may have had other players, and only the games that differ are played.
    """
    if update and not out:
        raise InputError("--update needs the folder to update, as --out")
    if plan.has_callable and workers and workers.count > 1:
        raise InputError("a callable plays one game at a time; for more workers, use py:factory=")
    standings, schedule = Standings(plan), Schedule(plan)
    path = user_path(out) if out else None
    with contextlib.ExitStack() as stack:
        workers = workers or stack.enter_context(Workers(1 if plan.has_callable else None))
        trials = try_all(plan.players, workers)  # before any file is written
        entrants, faulty = [each.player for each in trials], [each.fault for each in trials]
        folder = stack.enter_context(ResultsFolder(path, plan, faulty, update)) if path else None
        for pairing, record in folder.resume(schedule) if folder else ():
            standings.add(pairing, record)
        if path and folder:
            standings.from_folder = standings.games
            entrants = [entrant.logging_to(log_of(path, entrant.name)) for entrant in entrants]
            for trial in trials:
                if trial.output and not (log := log_of(path, trial.player.name)).exists():
                    add_to_log(log, trial.output)
            stack.callback(folder.summarise, standings)
        progress(standings)

        order = schedule.by_match if shares_processes(entrants) else schedule.in_rounds
        played = play_games(entrants, order(standings.is_stopped), workers)
        for pairing, record in stack.enter_context(contextlib.closing(played)):
            if standings.is_stopped(match_of(pairing)):
                continue  # begun before the verdict; how many were depends on the workers
            if folder:
                folder.add(pairing, record)
            standings.add(pairing, record)
            progress(standings)
            if not standings.games_left:
                break
    return standings
