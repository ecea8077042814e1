"""The entry point: lists the subcommands, and turns a user's mistake into one line."""

import atexit
import functools
import gc
import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import typer

from uttt_cli.signals import interrupted_by_signals

FAILURE, MISTAKE, INTERRUPTED = 1, 2, 130  # exit statuses
JOBS = {  # as `uttt --help` groups the commands
    "Play": ("play", "serve", "bot"),
    "Train": ("train-az", "train-ppo", "train-linear"),
    "Measure": ("rate", "compare", "tournament", "evaluate"),
    "Study": ("show", "review", "analyze", "verify", "replay", "interpret"),
    "Export": ("dataset", "export"),
}


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def uttt() -> None:
        """Ultimate Tic-Tac-Toe: train agents, measure them, and play against them."""

    for job, names in JOBS.items():
        for name in names:
            module = importlib.import_module(f"uttt_cli.commands.{name.replace('-', '_')}")
            app.command(name, rich_help_panel=job)(_expanding_paths(module.command))
    return app


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    atexit.register(gc.freeze)  # or Python spends a second on torch's and Numba's objects
    try:
        with interrupted_by_signals():
            status = build_app()(arguments or ["--help"], prog_name="uttt", standalone_mode=False)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except Exception as error:
        if (verdict := _verdict(error)) is None:
            raise
        status, message = verdict
        print(f"error: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(status or 0)


def _expanding_paths(command: Callable[..., None]) -> Callable[..., None]:
    """A shell leaves the `~` in `--out=~/games`, which would make a folder of that name."""

    @functools.wraps(command)
    def call(**options: Any) -> None:
        for key, got in options.items():
            if isinstance(got, Path):
                from uttt_env.files import user_path  # only then, so `bot` does its own loading

                options[key] = user_path(got)
        command(**options)

    return call


def _verdict(error: Exception) -> tuple[int, str] | None:
    """The exit status and the message, unless the error is a bug and deserves its traceback."""
    if hasattr(error, "format_message"):  # from Typer's parser, whose classes are not public
        context = getattr(error, "ctx", None)
        advice = f" (see `{context.command_path} --help`)" if context else ""
        return MISTAKE, error.format_message().removesuffix(".") + advice

    from uttt_env.errors import Failure, InputError
    from uttt_env.packages import name_clash

    if isinstance(error, InputError):
        return MISTAKE, str(error)
    if isinstance(error, OSError) and error.filename:
        return FAILURE, f"{error.filename}: {error.strerror}"
    if isinstance(error, Failure | OSError):
        return FAILURE, str(error)
    if isinstance(error, MemoryError) or _is_torch_out_of_memory(error):
        return FAILURE, f"out of memory; ask for a smaller size. {str(error)[:200]}"
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return FAILURE, "this needs torch, which is not installed (Intel Macs have no recent one)"
    if clash := name_clash("algorithms", "trainers"):
        return MISTAKE, clash
    return None


def _is_torch_out_of_memory(error: Exception) -> bool:
    return type(error).__name__ == "OutOfMemoryError" or "DefaultCPUAllocator" in str(error)
