"""`uttt train-az`."""

from uttt_cli.common import ConfigFile, Json, Overrides, RunDir, TrainingGame, TrainingRules
from uttt_cli.training import run_training, with_flags


def command(
    config: ConfigFile = None,
    run_dir: RunDir = None,
    overrides: Overrides = None,
    game: TrainingGame = None,
    rules: TrainingRules = None,
    as_json: Json = False,
) -> None:
    """Train an AlphaZero network by self-play."""
    from trainers.az.train import train_az

    settings = with_flags(overrides, game=game, rules=rules)
    run_training("az", lambda watch: train_az(config, run_dir, settings, watcher=watch), as_json)
