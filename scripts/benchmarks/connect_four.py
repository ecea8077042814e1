"""The manual's Connect Four: its speed beside OpenSpiel's and pgx's, and what it learns.

Two parts need something from outside, each named by an environment variable:

    JAX_PYTHON   a Python that has jax, mctx and pgx
    PONS_TSV     Pascal Pons's test sets, with the columns `set`, `moves` and `best`
"""

import csv
import functools
import os
import runpy
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

import algorithms
from scripts.benchmarks.harness import (
    EXAMPLES,
    SEARCH_SIZE,
    Figure,
    open_spiel_search,
    python,
    rates,
    ratio,
)
from trainers.az.train import train_az
from uttt_env import States

ON_REQUEST = True
POSITIONS, SIMULATIONS, HIDDEN = 256, 64, 128
ONE_CORE = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"

FIRST_MOVE = """
import algorithms, connect_four, uttt_env
state = uttt_env.env(game=connect_four.ConnectFour).unwrapped.position
state.play(algorithms.make_policy("mcts", game=connect_four.ConnectFour)(state))
"""

MCTX = f"""
import statistics, time
import jax, jax.numpy as jnp, mctx, pgx
env, keys = pgx.make("connect_four"), jax.random.split(jax.random.PRNGKey(0), {POSITIONS})
first = jax.random.normal(keys[0], (84, {HIDDEN})) / 10
second = jax.random.normal(keys[1], ({HIDDEN}, 8)) / 10

def network(states):
    out = jax.nn.relu(states.observation.reshape(-1, 84).astype(jnp.float32) @ first) @ second
    return jnp.where(states.legal_action_mask, out[:, :7], -1e9), jnp.tanh(out[:, 7])

def step(params, key, actions, states):
    after = jax.vmap(env.step)(states, actions)
    logits, values = network(after)
    rewards = after.rewards[jnp.arange({POSITIONS}), states.current_player]
    going = 1.0 - after.terminated
    return mctx.RecurrentFnOutput(
        reward=rewards, discount=-going, prior_logits=logits, value=values * going
    ), after

@jax.jit
def search(states):
    logits, values = network(states)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
    return mctx.muzero_policy(None, keys[0], root, step, {SIMULATIONS}).action

states, times = jax.vmap(env.init)(keys), []
for actions in jax.random.randint(keys[2], (4, {POSITIONS}), 0, 7):
    states = jax.vmap(env.step)(states, actions)
for _ in range(16):
    started = time.perf_counter()
    search(states).block_until_ready()
    times.append(time.perf_counter() - started)
print({POSITIONS * SIMULATIONS} / statistics.median(times[1:]))
"""


class MLP(torch.nn.Module):
    """The one that mctx searches with, on our observation."""

    def __init__(self, states: States) -> None:
        super().__init__()
        self.first = torch.nn.Linear(states.observations()[0].size, HIDDEN)
        self.second = torch.nn.Linear(HIDDEN, 8)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        out = self.second(self.first(observations.flatten(1)).relu())
        return out[:, :7], out[:, 7].tanh()


def first_move_times() -> Figure:
    """With no kernel of any game in the cache, and then with them all."""
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            started = time.perf_counter()
            python("-c", FIRST_MOVE, cwd=EXAMPLES, NUMBA_CACHE_DIR=cache)
            times.append(time.perf_counter() - started)
    return Figure(
        "From the file to a move of mcts, and again", "{:.1f} s and {:.1f} s".format(*times)
    )


def against_open_spiel(game: type) -> Figure:
    policy = algorithms.MCTSPolicy(SEARCH_SIZE, seed=0, game=game)
    start, theirs = States.start(1, game)[0], functools.partial(open_spiel_search, "connect_four")
    return ratio(
        "mcts simulations a second, to OpenSpiel's",
        *rates(lambda: policy.analyze(start).nodes, theirs),
    )


def with_discs_only(game: type) -> type:
    """The same game with pgx's observation, which has 84 entries where the example's has 546."""

    def observe(board: np.ndarray, player: int, planes: np.ndarray) -> None:
        own = 1 - 2 * player
        for row in range(6):
            for col in range(7):
                planes[row, col, 0] = board[row, col] == own
                planes[row, col, 1] = board[row, col] == -own

    changes = {"observation_shape": (6, 7, 2), "observe": observe, "__module__": __name__}
    return type("Discs", (game,), changes)


def simulations_of(search: algorithms.BatchSearch, states: States) -> float:
    return float(search(states).visits.sum())


def against_mctx(game: type, jax_python: str) -> Iterator[Figure]:
    """Each searches positions four random moves into the game, with random weights."""
    opening = np.random.default_rng(0).integers(7, size=(4, POSITIONS))
    states, discs = (
        functools.reduce(States.play, opening, States.start(POSITIONS, each))
        for each in (game, with_discs_only(game))
    )
    torch.manual_seed(0)
    torch.set_num_threads(1)
    networks = {
        "in the kernel": (algorithms.CompactNet(game, HIDDEN), states),
        "in torch": (MLP(states), states),
        "in torch on the discs alone": (MLP(discs), discs),
    }
    jobs = [
        functools.partial(simulations_of, algorithms.BatchSearch(network, SIMULATIONS), positions)
        for network, positions in networks.values()
    ]
    theirs = [jax_python, "-c", ONE_CORE + MCTX]
    rounds = [[float(subprocess.check_output(theirs)), *rates(*jobs, repeats=15)] for _ in range(3)]
    baseline, *ours = np.median(rounds, axis=0)
    for where, rate in zip(networks, ours, strict=True):
        yield ratio(f"BatchSearch simulations a second, {where}, to mctx", rate, baseline)


def mistakes(game: type, checkpoint: Path, table: str) -> Iterator[Figure]:
    with Path(table).open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    start = States.start(1, game)[0]
    policy = algorithms.AZPolicy(
        600, checkpoint=checkpoint, contempt=0, first_play_reduction=0, seed=0
    )
    marks: dict[str, list[bool]] = {}
    for row in rows:
        state = functools.reduce(lambda at, move: at.play(int(move) - 1), row["moves"], start)
        marks.setdefault(row["set"], []).append(
            str(policy.analyze(state).action + 1) not in row["best"]
        )
    for name, wrong in marks.items():
        yield Figure(f"Mistakes in {name}", f"{np.mean(wrong):.1%} of {len(wrong):,}")


def run() -> Iterator[Figure]:
    game = runpy.run_path(str(EXAMPLES / "connect_four.py"))["ConnectFour"]
    yield first_move_times()
    yield against_open_spiel(game)
    if jax_python := os.environ.get("JAX_PYTHON"):
        yield from against_mctx(game, jax_python)
    if table := os.environ.get("PONS_TSV"):
        with tempfile.TemporaryDirectory() as folder:
            status = train_az(
                EXAMPLES / "connect_four.yaml", folder, [f"game={States.start(1, game).game}"]
            )
            yield Figure("Training", f"{status.games:,} games in {status.seconds / 60:.1f} min")
            yield from mistakes(game, status.best, table)
