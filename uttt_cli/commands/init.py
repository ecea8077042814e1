"""`uttt init`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.output import console

_FOLDERS = "configs", "docs/examples"
_PACKAGE = Path(__file__).parents[1]
# A wheel has copies of the checkout's folders, as `pyproject.toml` says.
_SOURCE = _PACKAGE / "copies" if (_PACKAGE / "copies").is_dir() else _PACKAGE.parent


def command(folder: Annotated[Path, typer.Argument(help="Where you will work.")] = Path()) -> None:
    """Copy the presets and the examples that the manual uses. No file is replaced."""
    from uttt_env.files import OutputFile

    for name in _FOLDERS:
        files = [file for file in (_SOURCE / name).iterdir() if file.suffix in (".py", ".yaml")]
        new = [file for file in files if not os.path.lexists(folder / name / file.name)]
        for file in new:
            OutputFile(folder / name / file.name).write(file.read_bytes())
        console().print(f"{folder / name}: {len(new)} copied, {len(files) - len(new)} left alone")
