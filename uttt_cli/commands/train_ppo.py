"""`uttt train-ppo`."""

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
    """Train a network by masked PPO in self-play, with no search."""
    from trainers.ppo.train import train_ppo

    settings = with_flags(overrides, game=game, rules=rules)
    code = {"module": module, "loss": loss, "optimizer": optimizer}
    run_training(
        "ppo", functools.partial(train_ppo, config), run_dir, settings, seeds, as_json, code
    )
