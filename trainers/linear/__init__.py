"""REINFORCE with a baseline, by self-play, for the linear policy."""
