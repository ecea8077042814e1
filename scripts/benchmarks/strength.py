"""The packaged network against the first one, and a far larger search. It takes 15 minutes."""

from collections.abc import Iterator

from algorithms import AZPolicy
from scripts.benchmarks.harness import AZ, AZ_V1, Figure, match
from trainers.az.evaluation import solved_endgames

ON_REQUEST = True


def endgames() -> Figure:
    policy, positions = AZPolicy(1000, seed=0), solved_endgames()
    found = sum(policy.analyze(state).action in best_moves for state, best_moves in positions)
    share = found / len(positions)
    what = "Best moves at 1,000 simulations, in the solved endgames that are not lost"
    return Figure(what, f"{share:.1%} ({found} of {len(positions)})")


def run() -> Iterator[Figure]:
    yield endgames()
    yield match(AZ, AZ_V1, 1000, rules="most_boards", even=True)
    yield match(AZ, AZ_V1, 1000, even=True)
    yield match("az", "mcts:simulations=1e5", 200, even=True)
