"""Alpha-beta, written once for every board game, and what a game may teach it."""
