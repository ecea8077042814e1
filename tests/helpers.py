"""Small things that many tests need."""

import csv
import random
import subprocess
import sys
from pathlib import Path

from uttt_env import State

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
RULE_SETS = ("standard", "backend", "most_boards")
EXAMPLE = (
    "O;@........;X.OO...../X..X.O.O./X.X...O.O/.X.OXO.../O.O.X..../"
    ".XX....O./......X.O/.O.X.X.../.O.....XX"
)


def reference(name):
    """The rows of one of the tables of reference positions."""
    with (DATA / "positions" / f"{name}.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def random_game(seed, rules="standard"):
    """Every state of a random game, and its actions."""
    rng, states, actions = random.Random(seed), [State(rules)], []
    while not states[-1].is_over:
        actions.append(rng.choice(states[-1].legal_actions()))
        states.append(states[-1].play(actions[-1]))
    return states, actions


def python(*arguments, **options):
    """Run Python in a process of its own."""
    options = {"cwd": ROOT, "timeout": 300, "capture_output": True, "text": True} | options
    return subprocess.run([sys.executable, *map(str, arguments)], **options)
