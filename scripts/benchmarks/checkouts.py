"""Playing against this project's policies as they are in another checkout."""

import os
import sys

from algorithms.policies.child import Child
from trainers.evaluation.players import Player
from uttt_env import Policy
from uttt_env.policy import Analysis, StateOrObservation, playable_state

_PLAYER = """
import sys, algorithms, uttt_env
policy = algorithms.make_policy(sys.argv[1])
for line in sys.stdin:
    first, rest = line.strip().split(" ", 1)
    if first == "reset":
        print(policy.reset(int(rest)), flush=True)
    else:
        print(policy(uttt_env.State.from_notation(rest, first)), flush=True)
"""


class CheckoutPolicy(Policy):
    """It plays in a process of its own, which imports the packages from `folder`."""

    def __init__(self, folder: str, spelling: str) -> None:
        command = [sys.executable, "-P", "-c", _PLAYER, spelling]
        self._child = Child(command, True, os.environ | {"PYTHONPATH": folder})

    def analyze(self, state: StateOrObservation) -> Analysis:
        state = playable_state(state, self.game)
        answer = self._child.ask(f"{state.rules} {state.notation()}\n".encode())
        return Analysis.of_move(int(answer), state)

    def reset(self, seed: int | None = None) -> None:
        self._child.ask(f"reset {seed or 0}\n".encode())

    def close(self) -> None:
        self._child.close()


def in_checkout(folder: str, spelling: str, name: str) -> Player:
    return Player(f"{spelling} of {name}", lambda: CheckoutPolicy(folder, spelling))
