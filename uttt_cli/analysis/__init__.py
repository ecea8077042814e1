"""The work of `uttt analyze`, apart from its options so that `uttt --help` need not load it."""
