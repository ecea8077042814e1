"""One module a subcommand, each with a function `command`.

They import the library inside that function, so that `uttt --help` answers at once.
"""
