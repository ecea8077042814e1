"""`uttt train-az`, `train-ppo` and `train-linear`: progress, and a summary of what to run next."""

import contextlib
import functools
import importlib
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from uttt_cli.options import ConfigFile, Json, Overrides, RunDir, Seeds, TrainingGame, TrainingRules
from uttt_cli.output import ProgressBar, console, print_json

if TYPE_CHECKING:
    from trainers.core.run import RunStatus

Trainer: TypeAlias = Callable[..., "RunStatus"]  # of `run_dir`, `overrides` and `watcher=`
MAX_SEEDS = 1000


def _own(what: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="PACKAGE.FILE.NAME", help=f"{what} Give it again to resume.")


OwnModule = Annotated[str | None, _own("Your own torch module's class.")]
OwnLoss = Annotated[str | None, _own("Your own loss(module, batch).")]
OwnOptimizer = Annotated[str | None, _own("Your own optimizer(parameters).")]


def network_command(name: str, summary: str) -> Callable[..., None]:
    """The command for `trainers.train_NAME`, a trainer of torch networks."""

    def command(
        config: ConfigFile = None,
        run_dir: RunDir = None,
        overrides: Overrides = None,
        seeds: Seeds = None,
        game: TrainingGame = None,
        rules: TrainingRules = None,
        module: OwnModule = None,
        loss: OwnLoss = None,
        optimizer: OwnOptimizer = None,
        as_json: Json = False,
    ) -> None:
        trainer = getattr(importlib.import_module(f"trainers.{name}.train"), f"train_{name}")
        settings = _with_flags(overrides, game=game, rules=rules)
        code = {"module": module, "loss": loss, "optimizer": optimizer}
        train = functools.partial(trainer, config)
        run_training(name, train, run_dir, settings, seeds, as_json, code)

    command.__doc__ = summary
    return command


train_az = network_command("az", "Train an AlphaZero network by self-play.")
train_ppo = network_command("ppo", "Train a network by masked PPO in self-play, with no search.")


def train_linear(
    config: ConfigFile = None,
    run_dir: RunDir = None,
    overrides: Overrides = None,
    seeds: Seeds = None,
    game: TrainingGame = None,
    rules: TrainingRules = None,
    as_json: Json = False,
) -> None:
    """Train a linear policy, whose weights can be read, by self-play."""
    from trainers.linear.train import train_linear as trainer

    settings = _with_flags(overrides, game=game, rules=rules)
    train = functools.partial(trainer, config)
    run_training("linear", train, run_dir, settings, seeds, as_json)


def _with_flags(overrides: list[str] | None, **flags: str | None) -> list[str]:
    """Flags such as `--game` are short for `--set game=...`."""
    given = [f"{key}={value}" for key, value in flags.items() if value is not None]
    return [*(overrides or ()), *given]


def run_training(
    name: str,
    train: Trainer,
    run_dir: Path | None,
    overrides: list[str],
    seeds: str | None,
    as_json: bool,
    own: Mapping[str, str | None] = {},
) -> None:
    """Watch `train`, the trainer of the policy called `name`. `own` names the user's code."""
    code = {role: spelling for role, spelling in own.items() if spelling is not None}
    train = functools.partial(train, **code)
    if seeds is None:
        status = _watched(name, functools.partial(train, run_dir, overrides), code)
        print_json(_as_object(status)) if as_json else _summarise(name, status, code)
        return

    from trainers.core.folder import new_folder

    numbers, runs = _read_seeds(seeds, run_dir, overrides), []
    with contextlib.nullcontext(run_dir) if run_dir else new_folder(name) as folder:
        resume = f"the same command, and --run-dir {_quoted(folder)}"
        for seed in numbers:
            one = functools.partial(train, folder / f"seed-{seed}", [*overrides, f"seed={seed}"])
            runs.append(_watched(name, one, code, resume))
    if as_json:
        print_json({"run_dir": str(folder), "runs": list(map(_as_object, runs))})
    else:
        _summarise_seeds(folder, runs, code)


def _read_seeds(text: str, run_dir: Path | None, overrides: list[str]) -> list[int]:
    from algorithms.options import Seed, parse
    from trainers.core.config import read_layers
    from trainers.core.folder import is_run
    from uttt_env.errors import InputError, short_repr

    numbers: list[int] = []
    for word in re.sub(r"\s*(-|\.\.)\s*", r"\1", text).replace(",", " ").split():
        ends = span.groups() if (span := re.fullmatch(r"(\d+)(?:-|\.\.)(\d+)", word)) else [word]
        first, last = (parse(Seed, end, "--seeds") for end in (ends[0], ends[-1]))
        if last < first:
            raise InputError(f"--seeds: a range goes upwards, unlike {short_repr(word)}")
        numbers += range(first, last + 1)[: MAX_SEEDS + 1 - len(numbers)]
    if not 0 < len(numbers) <= MAX_SEEDS:
        raise InputError(
            f"--seeds takes 1 to {MAX_SEEDS:,} seeds, as in 0,1,2 or 0-3, not {short_repr(text)}"
        )
    if any("seed" in settings for _, settings in read_layers(None, overrides)):
        raise InputError("--seeds and --set seed= both set the seed; give one")
    if run_dir and is_run(run_dir):
        raise InputError(f"{run_dir} is a run, but --seeds needs a folder to put runs in")
    return list(dict.fromkeys(numbers))


def _watched(name: str, train: Trainer, code: Mapping[str, str], resume: str = "") -> "RunStatus":
    from uttt_env.user_code import importable

    bar, seen = ProgressBar(), list["RunStatus"]()

    def watch(status: "RunStatus") -> None:
        if not seen:
            verb = (
                f"Resuming after iteration {status.iteration}" if status.iteration else "Training"
            )
            bar.console.print(f"{verb} in {status.folder}")
            bar.console.print(f"Watch it with: tensorboard --logdir {_quoted(status.folder)}")
        bar.seconds_allowed = max(status.time_limit - status.seconds, 0)
        bar(status.iteration, status.iterations, _headline(status))
        if seen and not bar.console.is_terminal and _is_milestone(status):
            bar.console.print(_log_line(status, bar.seconds_left))
        seen[:] = [status]

    try:
        # The user's code may import more of their files as it runs.
        with bar, importable() if code else contextlib.nullcontext():
            return train(watcher=watch)
    except KeyboardInterrupt:
        for status in seen:
            resume = resume or _resume_command(name, status, code)
            bar.console.print(f"Stopped after iteration {status.iteration}. Go on with: {resume}")
        raise
    except Exception as error:
        if code:
            raise _with_place(error) from None
        raise


def _with_place(error: Exception) -> Exception:
    """What the user's own module, loss or optimiser raised, as one line."""
    from uttt_env.errors import Failure, InputError
    from uttt_env.user_code import describe

    is_worded = isinstance(error, InputError | Failure | OSError | MemoryError)
    return error if is_worded else InputError(f"training with your code failed: {describe(error)}")


def _resume_command(name: str, status: "RunStatus", code: Mapping[str, str]) -> str:
    flags = "".join(f" --{role} {shlex.quote(spelling)}" for role, spelling in code.items())
    game = _game_flag(status.game) if "@" in status.game else ""
    return f"uttt train-{name} --run-dir {_quoted(status.folder)}{game}{flags}"


def _game_flag(game: str) -> str:
    from uttt_env.games import state_class

    if source := getattr(state_class(game), "source", None):
        game = f"{source.__module__}.{source.__name__}"
    return "" if game == "uttt" else f" --game {game}"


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


def _summarise_seeds(folder: Path, runs: list["RunStatus"], code: Mapping[str, str]) -> None:
    lines = [f"{run.folder}, in {_minutes(run.seconds)}: {_headline(run)}" for run in runs]
    lines += ["Next:", f"  tensorboard --logdir {_quoted(folder)}"]
    flags = f" --module {shlex.quote(code['module'])}" if "module" in code else ""
    flags += _game_flag(runs[0].game)
    lines.append(f"  uttt compare {_quoted(folder)} --out {_quoted(folder / 'curves')}{flags}")
    console().print("\n".join(lines))


def _summarise(name: str, status: "RunStatus", code: Mapping[str, str]) -> None:
    folder, game = _quoted(status.folder), status.game
    checkpoint = f'"{status.best}"' if "," in str(status.best) else status.best
    module = f",module={code['module']}" if "module" in code else ""
    policy = shlex.quote(f"{name}:checkpoint={checkpoint}{module}")
    options, opponent = _game_flag(game), "heuristic" if game == "uttt" else "mcts"
    console().print(
        f"Trained up to iteration {status.iteration} in {_minutes(status.seconds)}: "
        f"{_headline(status)}.\n"
        f"The best checkpoint is {status.best}. Next:\n"
        f"  tensorboard --logdir {folder}\n"
        f"  uttt tournament {policy} {opponent}{options}\n"
        f"  uttt play -x human -o {policy}{options}\n"
        f"  {_resume_command(name, status, code)} --set iterations={2 * status.iteration}"
    )
