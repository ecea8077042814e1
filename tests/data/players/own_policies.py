"""Policies as users write them, some of them faulty."""

import os
import random
import sys
import time
from pathlib import Path

import numpy as np

from uttt_env import Analysis, Policy


def legal(observation):
    return np.flatnonzero(observation["action_mask"])


def without_reset(seed):
    rng = random.Random(seed)
    print("a message from the factory")
    return lambda observation: legal(observation)[rng.randrange(len(legal(observation)))]


class Faulty:
    """Commits `fault` whenever it plays O, and otherwise plays by NumPy's global generator."""

    def __init__(self, seed, fault, pids=None):
        self.fault = fault
        if pids:
            with Path(pids).open("a") as file:
                print(os.getpid(), file=file)

    def reset(self, seed):
        pass

    def __call__(self, observation):
        if not observation["observation"][0, 0, 7]:
            return np.random.choice(legal(observation))
        if self.fault == "raise":
            raise KeyError("lost")
        if self.fault == "exit":
            os._exit(3)
        if self.fault == "quit":
            sys.exit()
        if self.fault == "hang":
            time.sleep(600)
        return {"illegal": int(observation["action_mask"].argmin()), "text": "ee"}[self.fault]


class First(Policy):
    def __init__(self, seed):
        pass

    def analyze(self, state):
        return Analysis(state.legal_actions()[0], None, np.zeros(81))


def echo(seed, game, label: str = "", **options):
    return lambda observation: {"seed": seed, "game": game, "label": label, **options}


def not_a_policy(seed):
    return 7


class Analyst:
    """It has `analyze`, but is no `Policy`."""

    def __init__(self, value=0.25, count=3.0):
        self.value, self.count = float(value), float(count)

    def __call__(self, observation):
        return legal(observation)[0]

    def analyze(self, state):
        return Analysis(state.legal_actions()[0], self.value, np.full(81, self.count))


def batched(sizes):
    """Plays its first legal move, and notes the size of each batch in the file `sizes`."""

    def play(seen):
        with Path(sizes).open("a") as file:
            print(len(seen["action_mask"]), file=file)
        return seen["action_mask"].argmax(axis=1)

    play.batched = True
    return play


def first():
    return lambda seen: seen["action_mask"].argmax()
