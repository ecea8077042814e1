"""A dataset's rows from the replay buffer of a run: just what its learner is given."""

import logging
import math
from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np
import torch

from trainers.az.batch import Batch
from trainers.az.buffer import Samples
from trainers.az.config import AZConfig
from trainers.datasets.games import FIELDS, Rows
from trainers.runs.folder import numbered_files, saved_config, trainer_of
from uttt_env.errors import InputError
from uttt_env.games import board_class

_NEED_ENDINGS = ("outcomes", "final_observations", "plies_left")
_ROWS_AT_ONCE = 4096

_log = logging.getLogger(__name__)


class Replay:
    def __init__(self, folder: Path) -> None:
        if (trainer := trainer_of(folder)) != "az":
            raise InputError(
                f"{folder} is a run of train-{trainer[:20]}, which keeps no positions; "
                f"let it play, as in {trainer[:20]}:checkpoint={folder}"
            )
        self._folder, self._config = folder, saved_config(folder, AZConfig)
        self._files = list(reversed(numbered_files(folder, "replay").values()))
        self.game = self._config.game

    def rows(self, games: int | None) -> Generator[Rows, None, None]:
        """The newest iteration first."""
        names = list(FIELDS)
        if not all(samples.plies_left.all() for samples in self._samples(games)):
            names = [name for name in names if name not in _NEED_ENDINGS]
            _log.warning(
                "%s has samples of an earlier release, which did not store how games ended, so "
                "the dataset has no %s",
                *(self._folder, ", ".join(_NEED_ENDINGS)),
            )
        for samples in self._samples(games):
            for part in samples.split(math.ceil(len(samples.values) / _ROWS_AT_ONCE)):
                batch = Batch(part, self._config, torch.device("cpu"))
                yield {name: getattr(batch, name).numpy().astype(FIELDS[name]) for name in names}

    def _samples(self, games: int | None) -> Iterator[Samples]:
        for file in self._files:
            samples = Samples.load(file, board_class(self.game))
            if games is not None:
                ends = np.flatnonzero(samples.plies_left == 1)
                if not len(ends):
                    raise InputError(f"{file} is of an earlier release, and cannot count its games")
                if len(ends) >= games:
                    yield Samples(*(array[: ends[games - 1] + 1] for array in samples))
                    return
                games -= len(ends)
            yield samples
