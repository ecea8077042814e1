"""`uttt train-ppo`."""

from uttt_cli.training import network_command

command = network_command("ppo", "Train a network by masked PPO in self-play, with no search.")
