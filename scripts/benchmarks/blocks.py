"""The building blocks, on one core, against the parts of the package that they stand beside."""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np

from algorithms import AZPolicy, BatchSearch
from scripts.benchmarks import last_release, vector_env
from scripts.benchmarks.harness import Figure, memory, rates, ratio
from uttt_env import States

POSITIONS, SEARCHED, SIMULATIONS = 4096, 512, 64

# Only what both versions document. The network is that of the manual's recipe.
SELF_PLAY = """
import os, tempfile, torch, trainers
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(810, 64), torch.nn.Linear(64, 82)
    def forward(self, observations):
        out = self.second(self.first(observations.flatten(1)).relu())
        return out[:, :81], out[:, 81].tanh()
with tempfile.TemporaryDirectory() as folder:
    settings = {"iterations": 2, "eval.every": 0, "arena.games": 2}
    settings |= {"selfplay.simulations": 40, "selfplay.overlap": False}
    status = trainers.train_az(settings, folder, module=Net)
print(status.metrics["selfplay/simulations_per_second"])
"""


def random_games(count: int) -> tuple[list[States], list[np.ndarray]]:
    """Each step's positions and actions, until the games begin to end."""
    steps, actions, rng = [States.start(count)], [], np.random.default_rng(0)
    while steps[-1].is_over.mean() < 0.01:
        actions.append((rng.random((count, 81)) * steps[-1].masks()).argmax(axis=1))
        steps.append(steps[-1].play(actions[-1]))
    return steps, actions


def stepping() -> Callable[[], float]:
    (start, *_), script = random_games(POSITIONS)

    def replay() -> float:
        for _ in range(10):
            states = start
            for actions in script:
                states = states.play(actions)
                states.masks()
                states.observations()  # dropped at once, as the vector env's are
        return 10 * POSITIONS * len(script)

    return replay


def puct(value: float, prior: float, visits: float, parent_visits: float) -> float:
    return value + prior * math.sqrt(parent_visits) / (1 + visits)


def searching(states: States, simulations: int) -> Iterator[Figure]:
    az = AZPolicy(simulations, seed=0)
    jobs = [
        functools.partial(lambda search: search(states).visits.sum(), search)
        for search in (BatchSearch("packaged", simulations, select) for select in (None, puct))
    ]
    built_in, own, baseline = rates(*jobs, lambda: sum(az.analyze(each).nodes for each in states))
    yield ratio(f"BatchSearch simulations a second at {simulations:,}, to az", built_in, baseline)
    yield ratio("The same with PUCT as a user's select, to the built-in rule", own, built_in)


def memory_growth(states: States) -> Figure:
    def uniform(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((len(observations), 81)), np.zeros(len(observations))

    used = []
    for calls in 100, 1000:
        for call in range(calls):
            if call % 50 == 0:  # as after each iteration of learning
                searches = [BatchSearch(network, 8, puct) for network in ("packaged", uniform)]
            some = states[: 1 + call * 37 % len(states)]
            some.play(searches[call % 2](some).actions).observations()
        used.append(memory("VmRSS") / 2**20)
    return Figure(
        "Memory after 100 calls, and after 1,000 more", "{:.0f} and {:.0f} MiB".format(*used)
    )


def run() -> Iterator[Figure]:
    ours, baseline = rates(stepping(), vector_env.native(POSITIONS, opponent=None))
    yield ratio("States steps a second, to the vector env's", ours, baseline)

    seen = States.concatenate(random_games(64)[0][:-1])
    states = seen[np.random.default_rng(0).choice(np.flatnonzero(~seen.is_over), SEARCHED)]
    yield from searching(states, SIMULATIONS)
    yield from searching(states[:64], 50 * SIMULATIONS)
    yield memory_growth(states)

    with last_release.checkout() as release:
        what = "Self-play simulations a second with an MLP"
        yield last_release.to_release(what, SELF_PLAY, release)
