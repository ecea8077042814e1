"""A stored run's past: its checkpoints, and the games and time that each of them took."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from algorithms.linear.model import LinearModel
from algorithms.networks.checkpoint import module_factory
from algorithms.options import Seconds, parse
from algorithms.tensor_files import BEST
from trainers.comparison.groups import StoredRun
from trainers.learning.config import NetworkConfig
from trainers.learning.start import untrained_network
from trainers.runs.dashboard import read_curves
from trainers.runs.folder import numbered_files, saved_settings
from trainers.runs.run import GAMES_TAG, SECONDS_TAG, STATE_NAME, Saveable, load_state
from uttt_env.errors import InputError

_log = logging.getLogger(__name__)


class History:
    """It reads only what every trainer writes, and takes no lock, so the run may be under way."""

    def __init__(self, run: StoredRun, module: str | None) -> None:
        self.run, self.module, folder = run, module, run.folder
        if not (folder / STATE_NAME).exists():
            raise InputError(f"{folder} has not finished an iteration yet")
        self._totals, _ = load_state(folder / STATE_NAME)
        last = self._totals["iteration"]
        self.checkpoints = {n: file for n, file in numbered_files(folder).items() if n <= last}
        if not any(self.checkpoints):  # none but the one at 0
            self.checkpoints[last] = folder / BEST
        self._curves = read_curves(folder)

    def restore_start(self, file: Path) -> None:
        """Runs made by 0.1.0 did not keep the untrained network, so make it again, in `file`."""
        if 0 not in self.checkpoints and (untrained := self._untrained()):
            untrained.save(file)
            self.checkpoints = {0: file} | self.checkpoints

    @property
    def spent_limit(self) -> float | None:
        """Its `time_limit`, if its last checkpoint is where that ran out."""
        text, last = self.run.settings.get("time_limit", "null"), max(self.checkpoints)
        limit = None if text == "null" else parse(Seconds, text, f"time_limit of {self.run.folder}")
        return (
            limit if limit and self.seconds_at(last - 2) < limit <= self.seconds_at(last) else None
        )

    def games_at(self, iteration: int) -> float:
        return self._total_at(iteration, GAMES_TAG, self._totals["games"])

    def seconds_at(self, iteration: int) -> float:
        return self._total_at(iteration, SECONDS_TAG, self._totals["seconds"])

    def _total_at(self, iteration: int, tag: str, total: float) -> float:
        """As it was logged. Where it was not, the run's total is spread evenly."""
        last = self._totals["iteration"]
        logged = {step: got for step, got in self._curves.get(tag, {}).items() if step < last}
        iterations, totals = zip(*sorted((logged | {0: 0, last: total}).items()), strict=True)
        return float(np.interp(iteration, iterations, totals))

    def _untrained(self) -> Saveable | None:
        if self.run.trainer == "linear":
            return LinearModel.untrained(self.run.game)
        if self.run.trainer != "az":
            return None
        stored = saved_settings(self.run.folder)
        shared = {key: stored[key] for key in stored.keys() & NetworkConfig().settings().keys()}
        config = NetworkConfig.from_settings((str(self.run.folder), shared))
        if config.start_from or (config.code.module and not self.module):
            return None
        return untrained_network(config, module_factory(self.module))


def shared_points(seeds: Sequence[History]) -> list[tuple[int, ...]]:
    """For each point of a group's curve, the iteration of each seed's checkpoint.

    They are the same for all. Only seeds that have all spent one time limit end where they did.
    """
    common = set.intersection(*(set(seed.checkpoints) for seed in seeds))
    points = [(iteration,) * len(seeds) for iteration in sorted(common)]
    ends, limits = tuple(max(seed.checkpoints) for seed in seeds), {s.spent_limit for s in seeds}
    if len(limits) == 1 and None not in limits:
        points = [point for point in points if point[0] < min(ends)] + [ends]
    return points


def comparable(seeds: list[History]) -> list[History]:
    """Without the seeds that are too young to share a trained checkpoint with the others."""
    while not any(map(any, shared_points(seeds))):
        youngest = min(seeds, key=lambda seed: max(seed.checkpoints))
        _log.warning(
            "%s is left out, as it shares no checkpoint with the other seeds", youngest.run.folder
        )
        seeds = [seed for seed in seeds if seed is not youngest]
    return seeds
