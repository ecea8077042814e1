"""Small things that many tests need."""

import csv
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from algorithms.games import count_inputs
from uttt_env import State

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
RULE_SETS = ("standard", "backend", "most_boards")
BOARD_GAMES = [("uttt", rules) for rules in RULE_SETS]
BOARD_GAMES += [("tictactoe", "standard"), ("isolation", "standard")]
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
    from algorithms.networks.checkpoint import Architecture, Network
    from algorithms.networks.torch_io import new_module, weights_of

    architecture = Architecture(kind=kind, **{"hidden": 40, "blocks": 1, "channels": 8} | shape)
    rng, tensors = (
        np.random.default_rng(seed),
        weights_of(new_module(Network("uttt", architecture, {}), seed)),
    )
    for tensor in tensors.values():
        if tensor.dtype == np.float32:
            tensor += rng.uniform(-0.05, 0.05, tensor.shape)
    return Network("uttt", architecture, tensors)


def observations_of(states):
    import torch

    return torch.tensor(np.array([state.observe()["observation"] for state in states])).float()


def compact_inputs(states):
    """The compact network's inputs, as rows of 0 and 1."""
    from algorithms.networks import modules

    rows = np.zeros((len(states), count_inputs(states[0].game)), np.int8)
    inputs, starts = modules.compact_inputs(states[0].game, observations_of(states))
    for row, numbers in zip(rows, np.split(inputs.numpy(), starts[1:].tolist()), strict=True):
        row[numbers] = 1
    return rows


def offline_runner():
    """The script that runs a command with loopback as its only network, as Ray must be here."""
    script = ROOT / "scripts" / "offline.sh"
    if subprocess.run([script, "true"], capture_output=True).returncode:
        pytest.skip("Ray is tested only in a loopback-only network namespace; none can be made")
    return script


def unchecked(game):
    """The name of a user's game, as if its mistake were too rare for the check on loading."""
    from uttt_env.own_games.state import compile_game

    return compile_game(game).game
