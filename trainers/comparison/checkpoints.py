"""A stored run's checkpoints: what each took, and its rating, which is kept in the run."""

import contextlib
import functools
import hashlib
import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from algorithms.linear import LinearModel
from algorithms.networks.checkpoint import Network, module_factory
from algorithms.networks.presets import SEARCH_VERSION
from algorithms.options import Seconds, parse
from algorithms.policies.registry import PolicySpec, make_policy
from algorithms.tensor_files import BEST
from trainers.comparison.groups import StoredRun
from trainers.core.dashboard import read_curves
from trainers.core.folder import OWN_LOOP, numbered_files, saved_settings
from trainers.core.network_config import NetworkConfig
from trainers.core.run import GAMES_TAG, SECONDS_TAG, STATE_NAME, Saveable, load_state
from trainers.core.start import untrained_network
from trainers.evaluation import ladder
from trainers.evaluation.players import Player
from trainers.evaluation.rungs import VERSION
from trainers.evaluation.statistics import Rating
from trainers.outputs import as_plain
from uttt_env.errors import InputError, short_repr
from uttt_env.files import make_folder, read_bytes, write_atomically
from uttt_env.formats import Format
from uttt_env.kernels.rng import derive_seed
from uttt_env.user_code import fingerprint

_log = logging.getLogger(__name__)

RATINGS = "ratings"  # a folder in the run
RATING = Format("uttt-rating", version=2)
AZ_SIMULATIONS = 32
_MAX_CHECKPOINT, _MAX_RATING = 2**32, 10_000  # bytes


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
            if run.trainer == OWN_LOOP:
                raise InputError(f"{folder} has recorded no module after any games yet")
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


class _StoredRating(pydantic.BaseModel, allow_inf_nan=False):
    conditions: dict[str, Any]
    elo: float
    low: float | None  # None is open
    high: float | None


@dataclass(frozen=True)
class Rater:
    """How the checkpoints of a comparison play."""

    games: int
    simulations: int | None  # by default, only the networks of train-az and of own loops search
    modules: Sequence[str]
    game: str

    def simulations_for(self, run: StoredRun) -> int:
        if self.simulations is None or run.trainer == "linear":
            return AZ_SIMULATIONS if run.trainer in ("az", OWN_LOOP) else 0
        return self.simulations

    def module_for(self, run: StoredRun) -> str | None:
        """The one of the caller's modules that a run needs. Its own label is only compared."""
        label = run.settings.get("code.module", "null")
        if label == "null" or not _needs_code(run.folder):
            return None
        namesakes = [name for name in self.modules if _class_name(name) == _class_name(label)]
        for fitting in ({label} & set(self.modules), namesakes):
            if len(fitting) == 1:
                return next(iter(fitting))
        raise InputError(
            f"{run.folder} has its own module, {short_repr(label)}, and a run holds no code: "
            "give it again with --module or modules="
        )

    def rate(self, history: History, iteration: int, rungs: ladder.Ladder) -> Rating:
        run, module, file = history.run, history.module, history.checkpoints[iteration]
        seed = derive_seed(run.seed, iteration)
        conditions = {
            "checkpoint": hashlib.sha256(read_bytes(file, _MAX_CHECKPOINT)).hexdigest(),
            "module": module and fingerprint(module),
            "simulations": self.simulations_for(run),
            "games": self.games,
            "seed": seed,
            "ladder": VERSION if self.game == "uttt" else [VERSION, self.game],
        }
        if conditions["simulations"]:
            conditions["search"] = SEARCH_VERSION
        key = hashlib.sha256(json.dumps(conditions).encode()).hexdigest()[:16]
        path = run.folder / RATINGS / f"{iteration:06}-{key}.json"
        with contextlib.suppress(InputError, pydantic.ValidationError):  # none, or a damaged one
            stored = _StoredRating.model_validate(RATING.read(path, _MAX_RATING))
            low = -math.inf if stored.low is None else stored.low
            return Rating(stored.elo, low, math.inf if stored.high is None else stored.high)

        entrant = Player(
            str(file), functools.partial(make_policy, self._spec(history, file), game=self.game)
        )
        with contextlib.ExitStack() as stack:
            rating, _ = rungs.place(entrant.kept_open(stack), self.games, seed)
        text = json.dumps(RATING.header | {"conditions": conditions} | as_plain(rating))
        with contextlib.suppress(InputError):  # a run that is read-only is rated each time
            make_folder(path.parent)
            write_atomically(path, text + "\n")
        return rating

    def _spec(self, history: History, file: Path) -> PolicySpec:
        run, module = history.run, history.module
        options = {"checkpoint": str(file)}
        if run.trainer == "linear":
            return PolicySpec("linear", options)
        options |= {"simulations": str(self.simulations_for(run)), "contempt": "0"}
        return PolicySpec("az", options | ({"module": module} if module else {}))


def _class_name(spelling: str) -> str:
    return spelling.replace(":", ".").rpartition(".")[2]


def _needs_code(folder: Path) -> bool:
    """A subclass that still plays as its built-in parent does can be rated without its class."""
    files = {folder / BEST, *numbered_files(folder).values()}
    return any(Network.load(file).architecture.kind == "custom" for file in files if file.exists())
