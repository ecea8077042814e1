"""Rating a run's checkpoints. Each rating is kept in the run, so that it is played only once."""

import contextlib
import functools
import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic

from algorithms.networks.checkpoint import Network
from algorithms.policies.registry import PolicySpec, make_policy
from algorithms.tensor_files import BEST
from algorithms.user_code import fingerprint
from trainers.comparison.groups import StoredRun
from trainers.comparison.history import History
from trainers.matches.players import Player
from trainers.matches.ratings import Rating
from trainers.outputs import as_plain
from trainers.rating import ladder
from trainers.runs.folder import numbered_files
from uttt_env.errors import InputError, shown
from uttt_env.files import make_folder, read_bytes, write_atomically
from uttt_env.formats import Format
from uttt_env.kernels.rng import derive_seed

RATINGS = "ratings"  # a folder in the run
RATING = Format("uttt-rating", version=2)
AZ_SIMULATIONS = 32
_MAX_CHECKPOINT, _MAX_RATING = 2**32, 10_000  # bytes


class _StoredRating(pydantic.BaseModel, allow_inf_nan=False):
    conditions: dict[str, Any]
    elo: float
    low: float | None  # None is open
    high: float | None


@dataclass(frozen=True)
class Rater:
    """How the checkpoints of a comparison play."""

    games: int
    simulations: int | None  # by default, only the networks of train-az search
    modules: Sequence[str]

    def simulations_for(self, run: StoredRun) -> int:
        if self.simulations is None or run.trainer == "linear":
            return AZ_SIMULATIONS if run.trainer == "az" else 0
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
            f"{run.folder} has its own module, {shown(label)}, and a run holds no code: "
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
            "ladder": ladder.VERSION,
        }
        key = hashlib.sha256(json.dumps(conditions).encode()).hexdigest()[:16]
        path = run.folder / RATINGS / f"{iteration:06}-{key}.json"
        with contextlib.suppress(InputError, pydantic.ValidationError):  # none, or a damaged one
            stored = _StoredRating.model_validate(RATING.read(path, _MAX_RATING))
            low = -math.inf if stored.low is None else stored.low
            return Rating(stored.elo, low, math.inf if stored.high is None else stored.high)

        entrant = Player(str(file), functools.partial(make_policy, self._spec(history, file)))
        with contextlib.ExitStack() as stack:
            rating, _ = rungs.place(entrant.cached_per_thread(stack), self.games, seed)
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
