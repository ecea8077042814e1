"""`uttt train-az`."""

import functools
from typing import Annotated

import typer

from uttt_cli.common import ConfigFile, Json, Overrides, RunDir, Seeds, TrainingGame, TrainingRules
from uttt_cli.training import run_training, with_flags


def _code(what: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="PACKAGE.FILE.NAME", help=f"{what} Give it again to resume.")


def command(
    config: ConfigFile = None,
    run_dir: RunDir = None,
    overrides: Overrides = None,
    seeds: Seeds = None,
    game: TrainingGame = None,
    rules: TrainingRules = None,
    module: Annotated[str | None, _code("Your own torch module's class.")] = None,
    loss: Annotated[str | None, _code("Your own loss(module, batch).")] = None,
    optimizer: Annotated[str | None, _code("Your own optimizer(parameters).")] = None,
    as_json: Json = False,
) -> None:
    """Train an AlphaZero network by self-play."""
    from trainers.az.train import train_az

    settings = with_flags(overrides, game=game, rules=rules)
    given = {"module": module, "loss": loss, "optimizer": optimizer}
    code = {role: name for role, name in given.items() if name is not None}
    train = functools.partial(train_az, config, module=module, loss=loss, optimizer=optimizer)
    run_training("az", train, run_dir, settings, seeds, as_json, code)
