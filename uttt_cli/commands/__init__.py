"""One module a subcommand, each with a function `command`. The three trainers share one.

They import the library inside that function, so that `uttt --help` answers at once.
"""
