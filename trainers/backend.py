"""Evaluating a policy through a game backend, or through the built-in server."""

import contextlib
import logging
import os
import statistics
import textwrap
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from algorithms.policies.engine import EnginePolicy
from trainers.evaluation.openings import OPENING_PLIES
from trainers.evaluation.players import Player
from trainers.evaluation.statistics import MatchScore
from trainers.outputs import format_table
from uttt_env.bridge.client.agent import Lineup, Played, play_games
from uttt_env.bridge.client.seats import TIMEOUT, Seats
from uttt_env.bridge.server.server import Server
from uttt_env.errors import InputError, short_repr
from uttt_env.files import user_path
from uttt_env.kernels.rng import check_seed
from uttt_env.policy import AnyPolicy
from uttt_env.records import RecordWriter
from uttt_env.records.record import timestamp
from uttt_env.ultimate.state import State

__all__ = ["Report", "evaluate"]

GAMES_FILE = "games.jsonl"

_log = logging.getLogger(__name__)


def _unpaired() -> MatchScore:
    return MatchScore(paired=False)


@dataclass
class Report:
    """Results from the evaluated policy's side. Abandoned games count in none of the scores."""

    policy: str
    opponent: str
    games_file: Path | None = None
    total: MatchScore = field(default_factory=_unpaired)
    moving_first: MatchScore = field(default_factory=_unpaired)
    moving_second: MatchScore = field(default_factory=_unpaired)
    abandoned: int = 0
    forfeits: int = 0  # games that either policy lost by an illegal move or an exception
    _move_seconds: "array[float]" = field(default_factory=lambda: array("f"), repr=False)

    def add(self, played: Played) -> None:
        record = played.record
        self._move_seconds.extend(played.move_seconds)
        if record.ending == "abandoned":
            self.abandoned += 1
            return
        has_opened = record.start.to_move == played.player
        for score in self.total, self.moving_first if has_opened else self.moving_second:
            score.add_game(record, played.player)
        self.forfeits += record.ending != "normal"

    @property
    def distinct_games(self) -> int:
        return self.total.games - self.total.repeats

    @property
    def is_balanced(self) -> bool:
        """Whether the policy opened as many games as its opponent. The server picks the opener."""
        return self.moving_first.games == self.moving_second.games

    def move_seconds(self) -> dict[str, float]:
        """How long the policy thought about a move; empty if it made none."""
        if not self._move_seconds:
            return {}
        median, p95, longest = np.percentile(self._move_seconds, (50, 95, 100)).tolist()
        mean = float(np.mean(self._move_seconds))
        return {"mean": mean, "median": median, "p95": p95, "max": longest}

    def as_json(self) -> dict[str, Any]:
        return {
            "policy": self.policy,
            "opponent": self.opponent,
            **_score_json(self.total),
            "moving_first": _score_json(self.moving_first),
            "moving_second": _score_json(self.moving_second),
            "balanced": self.is_balanced,
            "abandoned": self.abandoned,
            "forfeits": self.forfeits,
            "distinct_games": self.distinct_games,
            "move_seconds": self.move_seconds(),
            "games_file": self.games_file and str(self.games_file),
        }

    def __str__(self) -> str:
        times = self.move_seconds().items()
        opened = f"it opened {self.moving_first.games:,} of {self.total.games:,}"
        rows = {
            "score (95% interval)": self.total.games and self.total,
            "moving first": self.moving_first.games and self.moving_first,
            "moving second": self.moving_second.games and self.moving_second,
            "unbalanced seats": not self.is_balanced and f"{opened}, and opening is an advantage",
            "time per move": ", ".join(f"{name} {1000 * time:,.2f} ms" for name, time in times),
            "forfeits": self.forfeits,
            "abandoned": self.abandoned and f"{self.abandoned}, not counted",
            "repeated games": self.total.repeats and f"{self.total.repeats}, which are no evidence",
            "games saved in": self.games_file,
        }
        games = f"{self.total.games:,} game{'s' * (self.total.games != 1)}"
        table = format_table([(label, value) for label, value in rows.items() if value], "<<")
        return f"{self.policy} against {self.opponent}, {games}\n{textwrap.indent(table, '  ')}"


def _score_json(score: MatchScore) -> dict[str, Any]:
    return score.as_json() | {"interval": score.interval()}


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
        raise InputError(f"{name} is a whole number from {least} up, not {short_repr(count)}")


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
    from trainers.core.dashboard import Dashboard  # here, as TensorBoard loads slowly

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
