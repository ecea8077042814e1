"""Small things that many tests need."""

import csv
import random
import subprocess
import sys
from pathlib import Path

import numpy as np

from algorithms.networks.features import LIST_SIZE, count_features, list_inputs
from uttt_env import State
from uttt_env.kernels.compiler import kernel
from uttt_env.kernels.intrinsics import scratch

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


def play_game(first, second, state=None):
    """The actions of a game between two policies, and its last state."""
    state, actions = state or State(), []
    while not state.is_over:
        actions.append((first, second)[state.to_move](state))
        state = state.play(actions[-1])
    return actions, state


def small_network(kind="compact", seed=0, **shape):
    """A network with random weights, and batch norm that is not the identity."""
    import torch

    from algorithms.networks.checkpoint import Architecture, Network
    from algorithms.networks.modules import new_module, weights_of

    torch.manual_seed(seed)
    architecture = Architecture(kind=kind, **{"hidden": 40, "blocks": 1, "channels": 8} | shape)
    module = new_module("uttt", architecture, None)
    for tensor in module.state_dict().values():
        if tensor.is_floating_point():
            tensor += torch.rand_like(tensor) * 0.1 - 0.05
    return Network("uttt", architecture, weights_of(module))


def compact_inputs(game, positions):
    """The compact network's inputs, as rows of 0 and 1."""
    inputs = np.zeros((len(positions), count_features(game)), np.int8)
    _write_inputs(positions, inputs)
    return inputs


@kernel
def _write_inputs(positions, inputs):
    numbers = scratch(LIST_SIZE, np.uint16)
    for row, position in enumerate(positions):
        for number in numbers[: list_inputs(position, numbers)]:
            inputs[row, number] = 1
