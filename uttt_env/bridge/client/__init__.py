"""Taking seats at a backend, to play policies there or to mirror games."""
