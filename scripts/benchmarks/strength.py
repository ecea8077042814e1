"""The packaged network against far larger searches. This takes about a quarter of an hour."""

from collections.abc import Iterator

from algorithms import AZPolicy
from scripts.benchmarks.harness import EQUAL_TIME, PLAIN, Figure, match
from trainers.az.judge import solved_endgames

ON_REQUEST = True


def endgames() -> Figure:
    policy, positions = AZPolicy(1000, seed=0), solved_endgames()
    found = sum(policy.analyze(state).action in best_moves for state, best_moves in positions)
    share = found / len(positions)
    what = "Best moves at 1,000 simulations, in the solved endgames that are not lost"
    return Figure(what, f"{share:.1%} ({found} of {len(positions)})", "≥ 98%", share >= 0.98)


def run() -> Iterator[Figure]:
    yield endgames()
    yield match(f"az:{EQUAL_TIME}", f"mcts:{EQUAL_TIME}", 100, at_least=0.95, rules="most_boards")
    yield match(f"az:{EQUAL_TIME}", f"{PLAIN},{EQUAL_TIME}", 1000, at_least=0.76)  # 200 Elo
    yield match("az:simulations=800", "mcts:simulations=1e5", 200, at_least=0.8)
    yield match("az:simulations=1e4", "mcts:simulations=1e6", 40, at_least=0.84)
