"""Where a game went wrong."""
