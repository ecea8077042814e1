"""A softmax over moves that are scored from named features, written once for every game."""
