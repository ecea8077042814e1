"""A run's folder: made new or resumed, held by one process, and never left half written.

run.json             which trainer made it
config.yaml          every setting
state.safetensors    all that is needed to go on; writing it completes an iteration
best.safetensors     the result so far
checkpoints/         the learner by iteration, from 0
events.out.*         for TensorBoard
"""

import contextlib
import functools
import itertools
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from trainers.core.config import ConfigSource, Settings, read_layers
from trainers.core.formats import RUN
from trainers.core.run import CHECKPOINTS, STATE_NAME, Config, Run, Watcher
from uttt_env.errors import InputError
from uttt_env.files import (
    LOCK,
    PARTIAL_SUFFIX,
    locked_folder,
    make_folder,
    read_bytes,
    user_path,
    write_atomically,
)
from uttt_env.games import OWN_GAMES
from uttt_env.own_games.check import check_game

T = TypeVar("T")

_MARKER, _CONFIG = "run.json", "config.yaml"

RUNS = Path("runs")
OWN_LOOP = "own"  # as a run's trainer


def is_run(path: Path) -> bool:
    return (path / _MARKER).is_file()


def trainer_of(path: Path) -> str:
    """The name of the trainer that made the run in `path`."""
    return str(_read_marker(path, {})["trainer"])


def describe_run(trainer: str) -> str:
    return "a run of your own loop" if trainer == OWN_LOOP else f"a run of train-{trainer[:20]}"


def saved_config(path: Path, kind: type[Config]) -> Config:
    return kind.from_settings((str(path / _CONFIG), saved_settings(path)))


def saved_settings(path: Path) -> Settings:
    """Those of any trainer's run, as text, and with no defaults filled in."""
    ((_, settings),) = read_layers(path / _CONFIG, ())
    _read_marker(path, settings)
    return settings


def _read_marker(path: Path, settings: Settings) -> dict[str, Any]:
    """It gives the run's version, so reading it also upgrades the run's `settings`."""
    if not is_run(path):
        raise InputError(f"{path} is not a run folder: it has no {_MARKER}")
    marker = RUN.loads(read_bytes(path / _MARKER, 10_000), path / _MARKER, settings)
    if "trainer" not in marker:
        raise InputError(f"{path / _MARKER} is damaged")
    return marker


def numbered_files(path: Path, folder: str = CHECKPOINTS) -> dict[int, Path]:
    """The files that `numbered_path` named, by iteration, in order."""
    files = (path / folder).glob("*.safetensors")
    return dict(sorted((int(file.stem), file) for file in files if file.stem.isdecimal()))


def evenly_spaced(items: list[T], count: int) -> list[T]:
    """Up to `count` evenly spaced items, with the first and the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round()
    return [items[int(place)] for place in places]


@contextlib.contextmanager
def open_trainer_run(
    trainer: str,
    kind: type[Config],
    config: ConfigSource,
    run_dir: str | os.PathLike[str] | None,
    overrides: Sequence[str],
    watcher: Watcher | None = None,
    resolve: Callable[[Config, Config | None], Config] = lambda given, stored: given,
) -> Iterator[Run[Config]]:
    """Hold a new run's folder, or an existing one with the new settings laid over its own.

    `resolve` may complete or refuse the settings, and is also given those of a run that goes on.
    Such a run keeps its old settings if the new ones fail before they complete an iteration.
    """
    path = None if run_dir is None else user_path(run_dir)
    settled = _settle(path, trainer, kind, read_layers(config, overrides), resolve)
    with held_folder(path, trainer) as folder:
        save_settings = functools.cache(lambda: write_settings(folder, trainer, settled.as_yaml()))
        if not (folder / STATE_NAME).exists():
            save_settings()
        with contextlib.closing(Run(folder, settled, watcher, save_settings)) as run:
            try:
                yield run
            except KeyboardInterrupt:
                save_settings()
                raise
            save_settings()


@contextlib.contextmanager
def held_folder(path: Path | None, job: str) -> Iterator[Path]:
    """The folder, or a new one for the `job`, which no other process can hold meanwhile."""
    with contextlib.ExitStack() as stack:
        path = path or stack.enter_context(new_folder(job))
        stack.enter_context(locked_folder(path, f"{path} is in use by another training process"))
        for leftover in path.glob(f"**/.*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        yield path


def write_settings(path: Path, trainer: str, yaml: str) -> None:
    files = [(_MARKER, json.dumps(RUN.header | {"trainer": trainer}) + "\n"), (_CONFIG, yaml)]
    # A new folder needs its marker first. An old one is upgraded once its config is.
    for name, text in files[:: -1 if is_run(path) else 1]:
        write_atomically(path / name, text)


def remove_settings(path: Path) -> None:
    for name in _CONFIG, _MARKER:
        (path / name).unlink(missing_ok=True)


def _settle(
    path: Path | None,
    trainer: str,
    kind: type[Config],
    layers: list[tuple[str, Settings]],
    resolve: Callable[[Config, Config | None], Config],
) -> Config:
    """A run's settings: the defaults, then those that it stored, then `layers`, then `resolve`."""
    stored = None
    if path is not None and not is_unused(path):
        if (maker := trainer_of(path)) != trainer:
            raise InputError(f"{path} is {describe_run(maker)}, not of train-{trainer}")
        has_learned = (path / STATE_NAME).exists()
        if has_learned or (path / _CONFIG).exists():
            earlier = saved_config(path, kind)
            layers = [(str(path / _CONFIG), earlier.settings()), *layers]
            stored = earlier if has_learned else None

    given = kind.from_settings(*layers)
    given.check_machine()
    if given.game in OWN_GAMES:
        if path and stored:
            check_same_game(path, given.game, "start a new run, perhaps with start_from set to it")
        check_game(given.game)
    settled = resolve(given, stored)
    for key, value in stored.settings().items() if stored else ():
        if key.partition(".")[0] in kind.fixed and value != (wanted := settled.settings()[key]):
            raise InputError(
                f"{path} was trained with {key}={value}, which cannot change to {wanted}; "
                "start a new run"
            )
    return settled


def check_same_game(path: Path, game: str, advice: str) -> None:
    """A run's samples are the bytes of positions, which an edited game may read otherwise."""
    learned = saved_settings(path).get("game", "uttt")
    if "@" in learned + game and learned != game:
        raise InputError(
            f"{path} learned the game {learned}, which has changed to {game}; {advice}"
        )


def is_unused(path: Path) -> bool:
    if not path.exists():
        return True
    if not path.is_dir():
        raise InputError(f"{path} is a file, but a run needs a folder")
    names = [found.name for found in path.iterdir()]
    if all(name == LOCK or name.endswith(PARTIAL_SUFFIX) for name in names):
        return True
    seeds = [name[5:] for name in names if name.startswith("seed-") and is_run(path / name)]
    if seeds and _MARKER not in names:
        raise InputError(
            f"{path} holds a run for each seed; go on with them all by adding --seeds "
            f"{','.join(sorted(seeds))[:200]}, or name one, as in {path / f'seed-{min(seeds)}'}"
        )
    if _MARKER not in names:
        raise InputError(f"{path} holds other files and is not a run; name a new or empty folder")
    return False


@contextlib.contextmanager
def new_folder(job: str) -> Iterator[Path]:
    """A folder that no other process has, as in `runs/az-20260131-235959`. Left empty, it goes."""
    make_folder(RUNS)
    stem = f"{job}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in itertools.count(1):
        path = RUNS / (stem if number == 1 else f"{stem}-{number}")
        try:
            path.mkdir()
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"cannot make the folder {path}: {error.strerror}") from None
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):
            path.rmdir()
