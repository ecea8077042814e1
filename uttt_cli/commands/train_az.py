"""`uttt train-az`."""

import functools

from uttt_cli.common import ConfigFile, Json, Overrides, RunDir, Seeds, TrainingGame, TrainingRules
from uttt_cli.training import OwnLoss, OwnModule, OwnOptimizer, run_training, with_flags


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
    """Train an AlphaZero network by self-play."""
    from trainers.az.train import train_az

    settings = with_flags(overrides, game=game, rules=rules)
    code = {"module": module, "loss": loss, "optimizer": optimizer}
    run_training("az", functools.partial(train_az, config), run_dir, settings, seeds, as_json, code)
