"""The same as `uttt evaluate`."""

import sys

from uttt_cli.main import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
