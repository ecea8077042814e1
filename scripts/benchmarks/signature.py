"""Seeded games, node counts and short runs, as figures that a refactoring must leave the same.

Rounding differs between kinds of processor, so compare two versions on one machine.
"""

import hashlib
import tempfile
from collections.abc import Iterator

import safetensors.numpy

import algorithms
import trainers
from scripts.benchmarks.harness import ROOT, Figure, positions
from uttt_env import State

POLICIES = (
    "mcts",
    "heuristic",
    "minimax:depth=5",
    "minimax:depth=3,score=network",
    "az",
    "az:threads=2,contempt=0",
    "az:expand_all=false,first_play_reduction=0.1",
    "az:policy_weight=0.5,minimax_weight=0.2",
    "az:checkpoint=packaged-v1",
)
TINY = ["iterations=2", "eval.every=0", "selfplay.games=16"]
RUNS: tuple[tuple[str, str, list[str]], ...] = (
    ("az", "smoke", []),
    ("az", "az_tictactoe", TINY),
    ("az", "az_resnet_cpu", [*TINY, "arena.games=2"]),
    ("ppo", "ppo_smoke", []),
    ("linear", "linear", TINY),
)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def game_of(spec: str) -> str:
    policy, state, seen = algorithms.make_policy(spec, seed=0), State(), []
    while not state.is_over:
        found = policy.analyze(state)
        seen.append((found.value, found.nodes, found.line, found.probabilities.tolist()))
        state = state.play(policy(state))
    return f"{len(seen)} moves, {digest(repr((seen, state)).encode())}"


def run() -> Iterator[Figure]:
    for spec in POLICIES:
        yield Figure(spec, game_of(spec))
    middlegames = list(positions("middlegames"))[:3]
    for engine in "dfpn", "pn":
        nodes = sum(algorithms.solve(state, engine).nodes for state in middlegames)
        yield Figure(engine, f"{nodes:,} nodes")
    for trainer, preset, overrides in RUNS:
        with tempfile.TemporaryDirectory() as folder:
            train = getattr(trainers, f"train_{trainer}")
            best = train(ROOT / "configs" / f"{preset}.yaml", folder, overrides).best
            yield Figure(preset, digest(safetensors.numpy.save(safetensors.numpy.load_file(best))))
