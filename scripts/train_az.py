"""The same as `uttt train-az`."""

import sys

from uttt_cli.main import main

if __name__ == "__main__":
    main(["train-az", *sys.argv[1:]])
