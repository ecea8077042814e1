"""Print the positions on which the solvers are timed, for `tests/data/positions/deep.tsv`."""

import itertools
import random
from collections.abc import Iterator

from algorithms import AZPolicy
from uttt_env import State

SETS = ("tuning", "held-out")
RULES = ("standard", "most_boards")
PLIES = (16, 20, 24, 28, 32, 36)
RANDOM_PLIES = 4
BALANCE = 0.3  # an opening that the search values further from 0 is passed over


def games(name: str, rules: str, length: int = max(PLIES)) -> Iterator[list[State]]:
    """The first positions of games of `packaged-v1` against itself, from random openings."""
    policy = AZPolicy(3000, checkpoint="packaged-v1", contempt=0)
    for seed in itertools.count():
        rng, states = random.Random(f"{name} {rules} {seed}"), [State(rules)]
        policy.reset(rng.getrandbits(32))
        for _ in range(RANDOM_PLIES):
            states.append(states[-1].play(rng.choice(states[-1].legal_actions())))
        if abs(policy.analyze(states[-1]).value or 0) > BALANCE:
            continue
        while len(states) <= length and not states[-1].is_over:
            states.append(states[-1].play(policy(states[-1])))
        if not states[-1].is_over:
            yield states


if __name__ == "__main__":
    print("set\trules\tply\tposition")
    for name, rules in itertools.product(SETS, RULES):
        played = list(itertools.islice(games(name, rules), 10))
        for ply, states in itertools.product(PLIES, played):
            print(f"{name}\t{rules}\t{ply}\t{states[ply].notation()}")
