"""Masked PPO in self-play: the model-free baseline."""
