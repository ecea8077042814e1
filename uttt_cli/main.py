"""The entry point: lists the subcommands, and turns a user's mistake into one line."""

import importlib
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from uttt_cli import commands
from uttt_cli.signals import INTERRUPTED, interrupted_by_signals

MISTAKE, FAILURE = 2, 1


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def uttt() -> None:
        """Ultimate Tic-Tac-Toe: train agents, measure them, and play against them."""

    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        app.command(found.name.replace("_", "-"))(module.command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with interrupted_by_signals():
            build_app()(arguments, prog_name="uttt")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception as error:
        from uttt_env.errors import Failure, InputError

        if isinstance(error, InputError):
            _exit(MISTAKE, str(error))
        if isinstance(error, OSError) and error.filename:
            _exit(FAILURE, f"{error.filename}: {error.strerror}")
        if isinstance(error, Failure | OSError):
            _exit(FAILURE, str(error))
        if isinstance(error, MemoryError):
            _exit(FAILURE, f"out of memory. {error}")
        raise


def _exit(status: int, message: str) -> NoReturn:
    print(f"error: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(status)
