"""The ways to step a game: PettingZoo's turn-based API, and Gymnasium's single and vector ones."""
