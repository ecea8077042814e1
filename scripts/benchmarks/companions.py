"""The searches and the learners on the companion games."""

import contextlib
import functools
import itertools
import tempfile
from collections.abc import Iterator

from algorithms import AZPolicy, MinimaxPolicy
from scripts.benchmarks.harness import ROOT, Figure, match
from trainers import train_az, train_linear
from trainers.evaluation.openings import drawn_openings
from uttt_env.companions.isolation import Isolation
from uttt_env.companions.tictactoe import TicTacToe
from uttt_env.games.state import GameState
from uttt_env.policy import Policy


def lost_lines(policy: Policy, side: int, state: GameState) -> int:
    """How many of the games that any opponent could play end in a loss for `policy`."""
    if state.is_over:
        return state.winner == 1 - side
    actions = [policy(state)] if state.to_move == side else state.legal_actions()
    return sum(lost_lines(policy, side, state.play(action)) for action in actions)


def tictactoe() -> Iterator[Figure]:
    status = train_az(ROOT / "configs" / "az_tictactoe.yaml", "tictactoe")
    networks = (AZPolicy(0, checkpoint=status.best, seed=seed) for seed in range(8))
    lost = sum(lost_lines(network, side, TicTacToe()) for network in networks for side in (0, 1))
    what = f"tictactoe, lines that the network alone loses after {status.seconds:.0f} s"
    yield Figure(what, str(lost))


def isolation() -> Iterator[Figure]:
    yield match("minimax:seconds=0.05", "random", 100, game="isolation")
    yield match("minimax:depth=4", "minimax:depth=4,score=mobility", 400, game="isolation")
    states = [
        functools.reduce(lambda state, action: state.play(action), moves, start)
        for plies in (2, 6, 10)
        for start, moves in itertools.islice(drawn_openings(Isolation(), plies, seed=0), 10)
    ]
    ordered, plain = (
        sum(minimax.analyze(state).nodes for state in states)
        for minimax in (
            MinimaxPolicy(6, ordering=on, seed=0, game="isolation") for on in (True, False)
        )
    )
    saved = f"{1 - ordered / plain:.0%} ({ordered:,} against {plain:,})"
    yield Figure("nodes saved by ordering at depth 6", saved)


def aviary() -> Iterator[Figure]:
    yield match("mcts", "random", 40, game="aviary")
    status = train_linear({"game": "aviary", "iterations": 5, "eval.every": 0}, "aviary")
    yield Figure("train-linear, 5 iterations of aviary", f"{status.seconds:.0f} s")
    yield match("linear:checkpoint=aviary", "random", 400, game="aviary")


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for measure in (tictactoe, isolation, aviary):
            yield from measure()
