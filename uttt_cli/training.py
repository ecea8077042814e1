"""What the training commands share: a progress bar, and a summary that says what to run next."""

import contextlib
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uttt_cli.common import console, print_json, progress_bar

if TYPE_CHECKING:
    from trainers.runs.run import RunStatus, Watcher


def with_flags(overrides: list[str] | None, **flags: str | None) -> list[str]:
    """Flags such as `--game` are short for `--set game=...`."""
    given = [f"{key}={value}" for key, value in flags.items() if value is not None]
    return [*(overrides or ()), *given]


def run_training(
    name: str,
    train: Callable[["Watcher"], "RunStatus"],
    as_json: bool,
    code: Mapping[str, str] = {},
) -> None:
    """Watch `train`, the trainer of the policy called `name`. `code` names the user's own."""
    from algorithms.user_code import importable

    bar, seen = progress_bar(), list["RunStatus"]()

    def watch(status: "RunStatus") -> None:
        if not seen:
            verb = (
                f"Resuming after iteration {status.iteration}" if status.iteration else "Training"
            )
            bar.console.print(f"{verb} in {status.folder}")
            bar.console.print(f"Watch it with: tensorboard --logdir {_quoted(status.folder)}")
            bar.add_task("", total=status.iterations, completed=status.iteration)
            stack.enter_context(bar)
        bar.update(bar.task_ids[0], completed=status.iteration, description=_headline(status))
        if seen and not bar.console.is_terminal and _is_milestone(status):
            bar.console.print(_log_line(status, bar.tasks[0].time_remaining))
        seen[:] = [status]

    try:
        with contextlib.ExitStack() as stack:
            if code:  # which may import more of the user's files as it runs
                stack.enter_context(importable())
            status = train(watch)
    except KeyboardInterrupt:
        for status in seen:
            resume = _resume_command(name, status, code)
            bar.console.print(f"Stopped after iteration {status.iteration}. Go on with: {resume}")
        raise
    except Exception as error:
        if code:
            raise _with_place(error) from None
        raise
    if as_json:
        print_json(_as_object(status))
    else:
        _summarise(name, status, code)


def _with_place(error: Exception) -> Exception:
    """What the user's own module, loss or optimiser raised, as one line."""
    from algorithms.user_code import describe
    from uttt_env.errors import Failure, InputError

    is_worded = isinstance(error, InputError | Failure | OSError | MemoryError)
    return error if is_worded else InputError(f"training with your code failed: {describe(error)}")


def _resume_command(name: str, status: "RunStatus", code: Mapping[str, str]) -> str:
    flags = "".join(f" --{role} {shlex.quote(spelling)}" for role, spelling in code.items())
    return f"uttt train-{name} --run-dir {_quoted(status.folder)}{flags}"


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def _headline(status: "RunStatus") -> str:
    scores = [
        f"{value:.0%} against {tag.removeprefix('eval/score_vs_')}"
        for tag, value in status.metrics.items()
        if tag.startswith("eval/score_vs_")
    ]
    measured = int(status.metrics.get("eval/iteration", 0))
    when = f" (in iteration {measured})" if measured else " (measured earlier)"
    is_current = not scores or measured == status.iteration
    return ", ".join([f"{status.games:,} games", *scores]) + ("" if is_current else when)


def _is_milestone(status: "RunStatus") -> bool:
    return status.iteration % max(1, status.iterations // 20) == 0


def _log_line(status: "RunStatus", seconds_left: float | None) -> str:
    left = "" if seconds_left is None else f", {_minutes(seconds_left)} left"
    return f"Iteration {status.iteration} of {status.iterations}{left}: {_headline(status)}"


def _minutes(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.1f} min"


def _as_object(status: "RunStatus") -> dict[str, Any]:
    return {
        "run_dir": str(status.folder),
        "best": str(status.best),
        "iterations": status.iteration,
        "games": status.games,
        "seconds": status.seconds,
        "metrics": status.metrics,
    }


def _summarise(name: str, status: "RunStatus", code: Mapping[str, str]) -> None:
    folder, game = _quoted(status.folder), status.game
    checkpoint = f'"{status.best}"' if "," in str(status.best) else status.best
    module = f",module={code['module']}" if "module" in code else ""
    policy = shlex.quote(f"{name}:checkpoint={checkpoint}{module}")
    options, rival = ("", "heuristic") if game == "uttt" else (f" --game {game}", "mcts")
    console().print(
        f"Trained up to iteration {status.iteration} in {_minutes(status.seconds)}: "
        f"{_headline(status)}.\n"
        f"The best checkpoint is {status.best}. Next:\n"
        f"  tensorboard --logdir {folder}\n"
        f"  uttt tournament {policy} {rival}{options}\n"
        f"  uttt play -x human -o {policy}{options}\n"
        f"  {_resume_command(name, status, code)} --set iterations={2 * status.iteration}"
    )
