"""Where a job's results go when the user names no folder."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from uttt_env.errors import InputError
from uttt_env.files import make_folder

RUNS = Path("runs")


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
