"""Ultimate Tic-Tac-Toe itself: rules, observation, notation and drawings."""
