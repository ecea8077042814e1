"""The entry point: lists the subcommands, and turns a user's mistake into one line."""

import _thread
import atexit
import contextlib
import functools
import gc
import importlib
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Annotated, Any, NoReturn

import typer

from uttt_cli.output import only_json

FAILURE, MISTAKE, INTERRUPTED = 1, 2, 130  # exit statuses
JOBS = {  # as `uttt --help` groups the commands
    "Play": ("play", "serve", "bot"),
    "Train": ("init", "train-az", "train-ppo", "train-linear"),
    "Measure": ("rate", "compare", "tournament", "evaluate"),
    "Study": ("show", "review", "analyze", "verify", "replay", "interpret"),
    "Export": ("dataset", "export"),
}

_RETRY = 0.01  # seconds


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def uttt(
        version: Annotated[
            bool, typer.Option("--version", callback=_print_version, help="Print the version.")
        ] = False,
    ) -> None:
        """Ultimate Tic-Tac-Toe: train agents, measure them, and play against them."""

    for job, names in JOBS.items():
        for name in names:
            file, _, variant = name.partition("-")
            module = importlib.import_module(f"uttt_cli.commands.{file}")
            command = getattr(module, f"{file}_{variant}" if variant else "command")
            app.command(name, rich_help_panel=job)(_expanding_paths(command))
    return app


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    is_whole_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    wants_json = "--json" in arguments and "--help" not in arguments
    output = only_json(is_whole_process) if wants_json else contextlib.nullcontext()
    atexit.register(gc.freeze)  # or Python spends a second on torch's and Numba's objects
    try:
        with interrupted_by_signals(), output:
            status = build_app()(arguments or ["--help"], prog_name="uttt", standalone_mode=False)
    except KeyboardInterrupt:
        status = INTERRUPTED
    except Exception as error:
        if (verdict := _verdict(error)) is None:
            raise
        status, message = verdict
        print(f"error: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(status or 0)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"uttt-env {version('uttt-env')}")
        raise typer.Exit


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

    from uttt_env.errors import Failure, InputError, name_clash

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


@contextlib.contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """Let `kill` and a closed terminal act as Ctrl-C does: results are kept, and children ended."""
    with contextlib.ExitStack() as stack:
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP
            # A signal that the caller ignores, as nohup does, stays ignored.
            if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                stack.callback(signal.signal, number, signal.signal(number, _interrupt))
        yield


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Waits for LLVM to return: an exception in its callbacks is lost, and breaks the kernel."""
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if "llvmlite.binding.ffi" not in modules:
        raise KeyboardInterrupt
    threading.Timer(_RETRY, _thread.interrupt_main, [number]).start()
