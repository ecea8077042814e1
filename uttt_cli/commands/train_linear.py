"""`uttt train-linear`."""

import functools

from uttt_cli.common import ConfigFile, Json, Overrides, RunDir, Seeds, TrainingGame, TrainingRules
from uttt_cli.training import run_training, with_flags


def command(
    config: ConfigFile = None,
    run_dir: RunDir = None,
    overrides: Overrides = None,
    seeds: Seeds = None,
    game: TrainingGame = None,
    rules: TrainingRules = None,
    as_json: Json = False,
) -> None:
    """Train a linear policy, whose weights can be read, by self-play."""
    from trainers.linear.train import train_linear

    settings = with_flags(overrides, game=game, rules=rules)
    train = functools.partial(train_linear, config)
    run_training("linear", train, run_dir, settings, seeds, as_json)
