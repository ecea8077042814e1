"""`az` against `az` of the last release, in speed and at equal time. It takes 20 minutes."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from algorithms.policies.child import Child
from scripts.benchmarks.harness import ROOT, Figure, match, ratio
from trainers.evaluation.players import Player
from uttt_env import Policy
from uttt_env.policy import Analysis, StateOrObservation, playable_state

ON_REQUEST = True
RELEASE, _COMMIT = "0.2.0", "ed0523a"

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

# An expansion is a list of children. Nodes of one position share theirs, and count once.
_EXPANSIONS = """
import time, algorithms, numpy, uttt_env
az = algorithms.make_policy("az:simulations=4000,contempt=0,reuse=false", seed=0)
expansions = seconds = 0
for seed in range(20):
    state, opener = uttt_env.State("most_boards"), algorithms.make_policy("heuristic", seed=seed)
    for ply in range(36):
        started = time.process_time()
        az(state)
        seconds += time.process_time() - started
        forest = az._trees[0]._forest
        has_children = numpy.flatnonzero(forest.nodes.child_count[: forest.trees["free"][0]])
        expansions += len(numpy.unique(forest.nodes.first_child[has_children]))
        if (state := state.play(opener(state))).is_over:
            break
print(expansions / seconds)
"""


@contextlib.contextmanager
def checkout() -> Iterator[Path]:
    """A folder with the release. Python that is started there imports it."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", _COMMIT], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def to_release(what: str, program: str, release: Path) -> Figure:
    """The ratio of the rates that a program prints here and in the release, in five turns each."""
    command = [sys.executable, "-c", program]
    pairs = [
        [float(subprocess.check_output(command, cwd=folder)) for folder in (ROOT, release)]
        for _ in range(5)
    ]
    return ratio(f"{what}, to {RELEASE}", *np.median(pairs, axis=0))


class ReleasedPolicy(Policy):
    """It plays in a process of its own, which imports the packages from `release`."""

    def __init__(self, spelling: str, release: Path) -> None:
        command = [sys.executable, "-P", "-c", _PLAYER, spelling]
        self._child = Child(command, True, os.environ | {"PYTHONPATH": str(release)})

    def analyze(self, state: StateOrObservation) -> Analysis:
        state = playable_state(state, self.game)
        answer = self._child.ask(f"{state.rules} {state.notation()}\n".encode())
        return Analysis.of_move(int(answer), state)

    def reset(self, seed: int | None = None) -> None:
        self._child.ask(f"reset {seed or 0}\n".encode())

    def close(self) -> None:
        self._child.close()


def against_release(seconds: float, games: int, release: Path) -> Figure:
    spelling = f"az:seconds={seconds},contempt=0"
    released = Player(f"that of {RELEASE}", lambda: ReleasedPolicy(spelling, release))
    return match(spelling, released, games, "most_boards", even=True)


def run() -> Iterator[Figure]:
    with checkout() as release:
        yield to_release("Expansions a second", _EXPANSIONS, release)
        yield against_release(0.01, 2000, release)
        yield against_release(0.1, 400, release)
