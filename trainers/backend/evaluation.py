"""Playing a policy through the backend, or through the built-in server."""

import contextlib
import logging
import os
import statistics
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from algorithms.policies.engine import EnginePolicy
from trainers.backend.report import Report
from trainers.matches.pairings import OPENING_PLIES
from trainers.matches.players import Player
from uttt_env.bridge.client.agent import Lineup, Played, play_games
from uttt_env.bridge.client.seats import TIMEOUT, Seats
from uttt_env.bridge.server.server import Server
from uttt_env.errors import InputError, shown
from uttt_env.files import user_path
from uttt_env.kernels.rng import check_seed
from uttt_env.policy import AnyPolicy
from uttt_env.records import RecordWriter
from uttt_env.records.record import timestamp
from uttt_env.ultimate.state import State

GAMES_FILE = "games.jsonl"

_log = logging.getLogger(__name__)


def evaluate(
    policy: str | AnyPolicy,
    url: str | None = None,
    opponent: str | AnyPolicy | None = None,
    games: int = 10,
    *,
    seed: int = 0,
    rules: str = "backend",
    opening: int | None = None,
    timeout: float = TIMEOUT,
    out: str | os.PathLike[str] | None = None,
    tensorboard: bool = False,
    progress: Callable[[Report], None] = lambda report: None,
) -> Report:
    """Finish `games` games at `url`, against whoever holds the other seat or against `opponent`.

    Without `url`, a built-in server is started, and the opponent is `random` unless given. The
    first `opening` moves of each game are random: by default four, if both seats are ours and no
    engine plays. Games are saved in the folder `out` as they end, and `progress` sees the report
    once we are seated and after each game. Raises RuntimeError, naming the cause, if the server
    cannot be reached or says nothing for `timeout` seconds.
    """
    if url is None and opponent is None:
        opponent = "random"
    given = [policy] if opponent is None else [policy, opponent]
    players = [Player.of(each, check_seed(seed)) for each in given]
    has_engine = any(player.spec.name == "engine" for player in players)
    has_engine |= any(isinstance(each, EnginePolicy) for each in given)
    if opening is None:
        opening = 0 if opponent is None or has_engine else OPENING_PLIES
    _check_count("games", games, least=1)
    _check_count("opening", opening, least=0)
    if opening and opponent is None:
        raise InputError("random opening moves need both seats, so name an opponent")
    if opening and has_engine:
        raise InputError("an engine plays from the first move, so it cannot take a random opening")
    if tensorboard and out is None:
        raise InputError("TensorBoard needs a folder to write to, so give `out`")
    seed, names = check_seed(seed), [player.name for player in players]
    report = Report(names[0], "the other seat" if opponent is None else names[1])

    with contextlib.ExitStack() as stack:
        policies = [stack.enter_context(player.open()) for player in players]
        lineup = Lineup(policies, State(rules).rules, seed, opening)
        if url is None:
            server = Server(port=0, rules=rules, start_pause=0, end_pause=0, move_limit=0)
            url = stack.enter_context(server).url
        seats = stack.enter_context(contextlib.closing(Seats(url, names, timeout)))
        keepers = [] if out is None else [stack.enter_context(_saving(user_path(out), report))]
        if out is not None and tensorboard:
            keepers.append(stack.enter_context(_charting(user_path(out), report)))
        seats.join()
        progress(report)
        for played in play_games(seats, lineup):
            report.add(played)
            for keep in keepers:
                keep(played)
            if played.record.ending != "normal":
                _log.warning("game ended early (%s): %s", played.record.ending, played.record.note)
            progress(report)
            if report.total.games == games:
                break
    return report


def _check_count(name: str, count: int, least: int) -> None:
    if not isinstance(count, int) or count < least:
        raise InputError(f"{name} is a whole number from {least} up, not {shown(count)}")


@contextlib.contextmanager
def _saving(folder: Path, report: Report) -> Iterator[Callable[[Played], None]]:
    path, is_new = folder / GAMES_FILE, not folder.exists()
    if path.exists() and path.stat().st_size:
        raise InputError(f"{folder} already holds games; name a new folder")
    writer = RecordWriter(path)

    def save(played: Played) -> None:
        details = {"player": played.player, "ended": timestamp()}
        writer.write(replace(played.record, details=details))
        report.games_file = path

    try:
        with writer:
            yield save
    finally:
        if not path.stat().st_size:
            path.unlink()
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


@contextlib.contextmanager
def _charting(folder: Path, report: Report) -> Iterator[Callable[[Played], None]]:
    from trainers.runs.dashboard import Dashboard  # here, as TensorBoard loads slowly

    def chart(played: Played) -> None:
        if played.record.ending == "abandoned":
            return
        low, high = report.total.interval()
        entries = {
            "score": report.total.score,
            "score_low": low,
            "score_high": high,
            "abandoned": report.abandoned,
            "moves": len(played.record.actions),
            "seconds_per_move": statistics.fmean(played.move_seconds or [0]),
        }
        dashboard.log(report.total.games, {f"backend/{tag}": entries[tag] for tag in entries})

    with contextlib.closing(Dashboard(folder, first_step=0)) as dashboard:
        yield chart
