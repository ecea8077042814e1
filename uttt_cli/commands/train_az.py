"""`uttt train-az`."""

from uttt_cli.training import network_command

command = network_command("az", "Train an AlphaZero network by self-play.")
