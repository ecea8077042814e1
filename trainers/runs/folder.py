"""A run's folder: made new or resumed, held by one process, and never left half written.

run.json             which trainer made it
config.yaml          every setting
state.safetensors    all that is needed to go on; writing it completes an iteration
best.safetensors     the result so far
checkpoints/         the learner by iteration, from 0
events.out.*         for TensorBoard
"""

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import filelock

from trainers.runs.config import ConfigSource, Settings, read_layers
from trainers.runs.naming import new_folder
from trainers.runs.run import CHECKPOINTS, STATE_NAME, Config, Run, Watcher
from uttt_env.errors import InputError, shown
from uttt_env.files import PARTIAL_SUFFIX, make_folder, read_bytes, user_path, write_atomically

VERSION = 1
_MARKER, _CONFIG, _LOCK = "run.json", "config.yaml", ".lock"


def is_run(path: Path) -> bool:
    return (path / _MARKER).is_file()


def trainer_of(path: Path) -> str:
    """The name of the trainer that made the run in `path`."""
    if not is_run(path):
        raise InputError(f"{path} is not a run folder: it has no {_MARKER}")
    data = read_bytes(path / _MARKER, 10_000)
    try:
        marker = json.loads(data)
        version, trainer = marker["version"], str(marker["trainer"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path / _MARKER} is damaged, or was not written by uttt-env") from None
    if version != VERSION:
        raise InputError(f"{path}: run version {shown(version)} is unknown; upgrade uttt-env")
    return trainer


def saved_config(path: Path, kind: type[Config]) -> Config:
    return kind.from_settings(*read_layers(path / _CONFIG, ()))


def saved_settings(path: Path) -> Settings:
    """Those of any trainer's run, as text, and with no defaults filled in."""
    return read_layers(path / _CONFIG, ())[0][1]


def numbered_files(path: Path, folder: str = CHECKPOINTS) -> dict[int, Path]:
    """The files that `Run.numbered_path` named, by iteration, in order."""
    files = (path / folder).glob("*.safetensors")
    return dict(sorted((int(file.stem), file) for file in files if file.stem.isdecimal()))


@contextlib.contextmanager
def open_run(
    trainer: str,
    kind: type[Config],
    config: ConfigSource,
    run_dir: str | os.PathLike[str] | None,
    overrides: Sequence[str],
    watcher: Watcher | None = None,
    check: Callable[[Config], None] = lambda config: None,
) -> Iterator[Run[Config]]:
    """Hold a new run's folder, or an existing one with the new settings laid over its own.

    `check` may refuse the settings before anything is written.
    """
    layers = read_layers(config, overrides)
    path = None if run_dir is None else user_path(run_dir)
    merged = _settle(path, trainer, kind, layers)  # a mistake leaves nothing behind
    check(merged)
    merged.check_machine()
    if path is None or not (path / STATE_NAME).exists():
        merged.check_start()
    with contextlib.ExitStack() as stack:
        path = path or stack.enter_context(new_folder(trainer))
        make_folder(path)
        try:
            stack.enter_context(filelock.FileLock(path / _LOCK, timeout=0))
        except filelock.Timeout:
            raise InputError(f"{path} is in use by another training process") from None
        for leftover in path.glob(f"**/.*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        marker = {"format": "uttt-run", "version": VERSION, "trainer": trainer}
        write_atomically(path / _MARKER, json.dumps(marker) + "\n")
        write_atomically(path / _CONFIG, merged.as_yaml())
        with contextlib.closing(Run(path, merged, watcher)) as run:
            yield run


def _settle(
    path: Path | None, trainer: str, kind: type[Config], layers: list[tuple[str, Settings]]
) -> Config:
    if path is None or _is_unused(path):
        return kind.from_settings(*layers)
    if (maker := trainer_of(path)) != trainer:
        raise InputError(f"{path} is a run of train-{maker[:20]}, not of train-{trainer}")
    if not (path / _CONFIG).exists() and not (path / STATE_NAME).exists():
        return kind.from_settings(*layers)

    saved = saved_config(path, kind).settings()
    merged = kind.from_settings((str(path / _CONFIG), saved), *layers)
    for key, value in merged.settings().items() if (path / STATE_NAME).exists() else ():
        if key.partition(".")[0] in kind.fixed and value != saved[key]:
            raise InputError(
                f"{path} was trained with {key}={saved[key]}, which cannot change to {value}; "
                "start a new run"
            )
    return merged


def _is_unused(path: Path) -> bool:
    if not path.exists():
        return True
    if not path.is_dir():
        raise InputError(f"{path} is a file, but a run needs a folder")
    names = [found.name for found in path.iterdir()]
    if all(name == _LOCK or name.endswith(PARTIAL_SUFFIX) for name in names):
        return True
    if _MARKER not in names:
        raise InputError(f"{path} holds other files and is not a run; name a new or empty folder")
    return False
