"""A stored run's past: its checkpoints, and the games and time that each of them took."""

from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from algorithms.linear.model import LinearModel
from algorithms.networks.checkpoint import module_factory
from algorithms.tensor_files import BEST
from trainers.az.config import AZConfig
from trainers.comparison.groups import StoredRun
from trainers.learning.start import untrained_network
from trainers.runs.folder import numbered_files, saved_config
from trainers.runs.run import GAMES_TAG, SECONDS_TAG, STATE_NAME, Saveable, load_state
from uttt_env.errors import InputError


class History:
    """It reads only what every trainer writes, and takes no lock, so the run may be under way."""

    def __init__(self, run: StoredRun) -> None:
        self.run, folder = run, run.folder
        if not (folder / STATE_NAME).exists():
            raise InputError(f"{folder} has not finished an iteration yet")
        self._totals, _ = load_state(folder / STATE_NAME)
        last = self._totals["iteration"]
        self.checkpoints = {n: file for n, file in numbered_files(folder).items() if n <= last}
        if not any(self.checkpoints):  # none but the one at 0
            self.checkpoints[last] = folder / BEST
        self._events = EventAccumulator(str(folder), {"scalars": 0}).Reload()

    def restore_start(self, file: Path, module: str | None) -> None:
        """Earlier releases did not keep the untrained network, so make it again, in `file`."""
        if 0 not in self.checkpoints and (untrained := self._untrained(module)):
            untrained.save(file)
            self.checkpoints = {0: file} | self.checkpoints

    def games_at(self, iteration: int) -> float:
        return self._total_at(iteration, GAMES_TAG, self._totals["games"])

    def seconds_at(self, iteration: int) -> float:
        return self._total_at(iteration, SECONDS_TAG, self._totals["seconds"])

    def _total_at(self, iteration: int, tag: str, total: float) -> float:
        """As it was logged. Where it was not, the run's total is spread evenly."""
        last = self._totals["iteration"]
        events = self._events.Scalars(tag) if tag in self._events.Tags()["scalars"] else []
        logged = {event.step: event.value for event in events if event.step < last}
        iterations, totals = zip(*sorted((logged | {0: 0, last: total}).items()), strict=True)
        return float(np.interp(iteration, iterations, totals))

    def _untrained(self, module: str | None) -> Saveable | None:
        if self.run.trainer == "linear":
            return LinearModel.untrained(self.run.game)
        if self.run.trainer != "az":
            return None
        config = saved_config(self.run.folder, AZConfig)
        return None if config.start_from else untrained_network(config, module_factory(module))
