"""AlphaZero training. `train.py` tells the story; each step has a file of its own."""
