"""Learning curves of runs, on the ladder, with the mean over seeds."""
