"""`uttt train-az`."""

from uttt_cli.common import ConfigFile


def command(config: ConfigFile = None) -> None:
    """Train an AlphaZero network by self-play."""
