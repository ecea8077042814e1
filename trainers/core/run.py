"""A run under way: which iterations remain, what has been logged, and how one is completed."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import pydantic

from algorithms.tensor_files import BEST
from trainers.core.config import TrainingConfig
from trainers.core.dashboard import Dashboard, Entries
from trainers.core.formats import STATE
from uttt_env.errors import InputError
from uttt_env.kernels.compiler import Array

Config = TypeVar("Config", bound=TrainingConfig)

STATE_NAME, CHECKPOINTS = "state.safetensors", "checkpoints"
GAMES_TAG, SECONDS_TAG = "selfplay/games", "train/seconds"  # the totals, in TensorBoard


@dataclass(frozen=True)
class RunStatus:
    """A run, as of its last complete iteration."""

    folder: Path
    game: str
    iterations: int  # where it is heading
    time_limit: float  # which may end it sooner, or infinity
    iteration: int = 0
    games: int = 0
    seconds: float = 0.0  # of training, over all the times that it was resumed
    metrics: dict[str, float] = field(default_factory=dict)  # the latest value of each curve

    @property
    def best(self) -> Path:
        return self.folder / BEST


Watcher: TypeAlias = Callable[[RunStatus], Mapping[str, Any] | None]


class Saveable(Protocol):
    def save(self, path: Path) -> None: ...


class _Header(pydantic.BaseModel, strict=True, extra="forbid"):
    iteration: pydantic.PositiveInt
    games: pydantic.NonNegativeInt
    seconds: pydantic.NonNegativeFloat
    metrics: dict[str, float]


def load_state(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    header, tensors = STATE.load(path)
    try:
        _Header.model_validate(header)
    except pydantic.ValidationError:
        raise InputError(f"{path} is damaged, so the run cannot go on") from None
    return header, tensors


def numbered_path(run: Path, folder: str, iteration: int) -> Path:
    """Where one iteration's file goes, as in `checkpoints/000010.safetensors`."""
    (run / folder).mkdir(exist_ok=True)
    return run / folder / f"{iteration:06}.safetensors"


class Run(Generic[Config]):
    def __init__(
        self, path: Path, config: Config, watcher: Watcher | None, save_settings: Callable[[], None]
    ) -> None:
        self.path, self.config, self._watcher = path, config, watcher
        self._save_settings = save_settings
        self.status = RunStatus(path, config.game, config.iterations, config.time_limit or math.inf)
        self.saved_tensors: dict[str, Array] = {}  # what `complete` was last given, if resuming
        if (path / STATE_NAME).exists():
            header, self.saved_tensors = load_state(path / STATE_NAME)
            self.status = replace(self.status, **header)
        self._dashboard: Dashboard | None = None
        self._is_last: bool | None = None  # of the iteration under way, once it is asked
        self._clock = time.monotonic()

    def remaining_iterations(self) -> Iterator[int]:
        """Counted from 1, up to `iterations` or until `time_limit` has been spent."""
        self._clock = time.monotonic()
        if self._watcher:
            self._watcher(self.status)
        is_over = self._ends_with(self.status.iteration, self.status.seconds)
        while not is_over:
            self._is_last = None
            yield self.status.iteration + 1
            is_over = bool(self._is_last)
            if self._watcher and isinstance(entries := self._watcher(self.status), Mapping):
                curves = self._log(self.status.iteration, entries)
                self.status = replace(self.status, metrics=self.status.metrics | curves)

    def is_last(self) -> bool:
        """Whether the run ends with this iteration. Cached, since it reads the clock."""
        if self._is_last is None:
            self._is_last = self._ends_with(self.status.iteration + 1, self._seconds())
        return self._is_last

    def is_due(self, iteration: int, every: int) -> bool:
        """Whether a chore done `every` so many iterations, and in the last one, falls now."""
        return (self.is_last() or iteration % max(every, 1) == 0) and every > 0

    def keep_checkpoint(self, iteration: int, learner: Saveable) -> None:
        """Save the learner if that is due. Call it with 0 first, where the run's curve starts."""
        every = self.config.checkpoint_every
        if self.is_due(iteration, every) if iteration else every and not self.status.iteration:
            learner.save(numbered_path(self.path, CHECKPOINTS, iteration))

    def complete(self, games: int, entries: Entries, tensors: Mapping[str, Array]) -> None:
        """Log the iteration, then save its state. Only that file makes the iteration count."""
        iteration = self.status.iteration + 1
        self.is_last()
        totals = {GAMES_TAG: self.status.games + games, SECONDS_TAG: self._seconds()}
        curves = self._log(iteration, entries | totals)
        if any(tag.startswith("eval/") for tag in curves):
            curves["eval/iteration"] = iteration

        started, self._clock = self._clock, time.monotonic()
        header: dict[str, Any] = {
            "iteration": iteration,
            "games": self.status.games + games,
            "seconds": self.status.seconds + self._clock - started,
            "metrics": self.status.metrics | curves,
        }
        self._save_settings()
        STATE.save(self.path / STATE_NAME, header, tensors)
        self.status = replace(self.status, **header)

    def close(self) -> None:
        if self._dashboard is not None:
            self._dashboard.close()

    def _seconds(self) -> float:
        return self.status.seconds + time.monotonic() - self._clock

    def _ends_with(self, iteration: int, seconds: float) -> bool:
        return iteration >= self.config.iterations or seconds >= self.status.time_limit

    def _log(self, iteration: int, entries: Mapping[str, Any]) -> dict[str, float]:
        if self._dashboard is None:
            self._dashboard = Dashboard(self.path, iteration)
            self._dashboard.log_settings(iteration, self.config.model_dump(mode="json"))
        return self._dashboard.log(iteration, entries)
