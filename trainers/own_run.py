"""`open_run`: a run folder like any other, for a training loop of one's own."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from torch import nn

from algorithms.networks.checkpoint import COMPILED, CUSTOM
from algorithms.networks.torch_io import game_of, network_of
from algorithms.options import Integer, Seconds, Seed, checked, parse
from algorithms.tensor_files import BEST
from trainers.core import folder as folders
from trainers.core.config import MAX_BYTES, as_yaml, read_settings
from trainers.core.dashboard import Dashboard
from trainers.core.formats import STATE
from trainers.core.run import CHECKPOINTS, GAMES_TAG, SECONDS_TAG, STATE_NAME, numbered_path
from trainers.core.start import name_of
from uttt_env.errors import InputError, short_repr
from uttt_env.files import user_path
from uttt_env.games import board_class, typed_game


@contextlib.contextmanager
def open_run(
    run_dir: str | os.PathLike[str] | None = None, settings: Mapping[str, Any] | None = None
) -> Iterator["OwnRun"]:
    """A new run, in `run_dir` or in a new folder in `runs/`. It never overwrites one.

    `settings` are any numbers, text, lists and mappings. `uttt compare` groups the runs that differ
    only in `seed`. It also reads `game`, and `time_limit`, if your loop ends at one.
    """
    plain, path = _checked_settings(settings), None if run_dir is None else user_path(run_dir)
    if path is not None:
        _check_unused(path)
    with folders.held_folder(path, folders.OWN_LOOP) as folder:
        _check_unused(folder)  # again, now that nobody else can start
        folders.write_settings(folder, folders.OWN_LOOP, as_yaml(plain))
        run = OwnRun(folder, plain)
        try:
            yield run
        except BaseException:
            if run.is_empty:  # so that the mended script can have the folder
                folders.remove_settings(folder)
            raise
        finally:
            run.close()


class OwnRun:
    """Its `folder` plays as `az:checkpoint=FOLDER`, with the module that was recorded last."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder, self._settings = folder, settings
        self._started, self._step, self._games = time.monotonic(), -1, 0
        self._metrics: dict[str, float] = {}
        self._dashboard: Dashboard | None = None
        self._is_open = True

    @property
    def seconds(self) -> float:
        """Since the run was opened."""
        return time.monotonic() - self._started

    @property
    def is_empty(self) -> bool:
        return self._dashboard is None

    @checked
    def record(
        self,
        module: Any,
        games: Annotated[Integer, Field(ge=0)],
        curves: Mapping[str, Any] | None = None,
    ) -> None:
        """Keep a checkpoint of `module`, after so many `games` in all, and log the `curves`.

        Each call is one step in TensorBoard. With None as the module, it only logs.
        """
        if not self._is_open:
            raise InputError(f"the run in {self.folder} is closed; record inside its `with` block")
        if games < self._games:
            raise InputError(f"games counts all so far, but it fell from {self._games} to {games}")
        network = None if module is None else network_of(module, self._settings.get("game"))
        step = 1 if self._step < 0 and games else self._step + 1  # step 0 is before any games
        totals = {GAMES_TAG: games, SECONDS_TAG: self.seconds}

        if network:
            self._note(module, network.architecture == CUSTOM)
        if self._dashboard is None:
            self._dashboard = Dashboard(self.folder, step)
            self._dashboard.log_settings(step, self._settings)
        self._metrics |= self._dashboard.log(step, {**(curves or {}), **totals})
        if network:
            network.save(numbered_path(self.folder, CHECKPOINTS, step))
            network.save(self.folder / BEST)
        if step:
            header = {"iteration": step, "games": games, "seconds": totals[SECONDS_TAG]}
            STATE.save(self.folder / STATE_NAME, header | {"metrics": self._metrics}, {})
        self._step, self._games = step, games

    def close(self) -> None:
        self._is_open = False
        if self._dashboard is not None:
            self._dashboard.close()

    def _note(self, module: nn.Module, is_custom: bool) -> None:
        """Add what `compare` must know of the module to the settings."""
        noted = dict(self._settings)
        if (game := game_of(module)) not in (None, "uttt"):
            noted["game"] = game
        if is_custom:
            noted["code.module"] = name_of(type(getattr(module, COMPILED, module)))
        if noted != self._settings:
            self._settings = _checked_settings(noted)
            folders.write_settings(self.folder, folders.OWN_LOOP, as_yaml(self._settings))


def _check_unused(path: Path) -> None:
    if not folders.is_unused(path):
        raise InputError(f"{path} already holds a run; name a new folder")


def _checked_settings(settings: Mapping[str, Any] | None) -> dict[str, Any]:
    """As plain data, and sure to be read back."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings are a dict, such as vars(args), not {short_repr(settings)}")
    given = dict(settings or {})
    if "game" in given:
        given["game"] = typed_game(given["game"])
    try:
        plain = json.loads(json.dumps(given, default=_as_plain))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the settings cannot be stored: {error}") from None
    if len((text := as_yaml(plain)).encode()) > MAX_BYTES:
        raise InputError(f"the settings are longer than the limit of {MAX_BYTES:,} bytes")
    stored = read_settings(text, "the settings")
    parse(Seed, stored.get("seed", 0), "seed")
    parse(Seconds | None, stored.get("time_limit"), "time_limit")
    if "game" in stored:
        plain = {key: got for key, got in plain.items() if key.strip().lower() != "game"}
        plain["game"] = board_class(str(stored["game"])).game
    return plain


def _as_plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if callable(value):
        return name_of(value)
    raise TypeError(f"{short_repr(value)} is no number, text, list or dict")
