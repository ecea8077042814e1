"""Print the solved positions that `uttt rate` reads, `trainers/evaluation/solved.tsv`."""

import itertools
import random
from collections.abc import Iterator

from algorithms import HeuristicPolicy, solve
from trainers.evaluation.accuracy import STAGES, stage_of
from uttt_env import State

PER_STAGE = 200
RANDOM_PLIES = 4


def candidates(stage: str) -> Iterator[State]:
    """One position from each game of `heuristic` against itself that gets that far."""
    policy = HeuristicPolicy(100)
    for seed in itertools.count(STAGES[stage].start * 10**6):
        rng, states = random.Random(seed), [State()]
        policy.reset(seed)
        while not (state := states[-1]).is_over:
            is_opening = len(states) <= RANDOM_PLIES
            states.append(
                state.play(rng.choice(state.legal_actions()) if is_opening else policy(state))
            )
        if fitting := [state for state in states[:-1] if stage_of(state) == stage]:
            yield rng.choice(fitting)


def exact_value(state: State) -> int | None:
    return solve(state, "endgame", table_mem=2**23).value


def row_for(state: State) -> str | None:
    """None unless every move is solved, none wins at once, and at least half give value away."""
    after = {action: state.play(action) for action in state.legal_actions()}
    if len(after) < 2 or any(child.winner is not None for child in after.values()):
        return None
    if (value := exact_value(state)) in (None, -1):
        return None
    best_moves = []
    for action, child in after.items():
        if (reply := exact_value(child)) is None:
            return None
        best_moves += [State.move_name(action)] * (-reply == value)
        if 2 * len(best_moves) > len(after):
            return None
    return f"{state.notation()}\t{value}\t{' '.join(sorted(best_moves))}"


if __name__ == "__main__":
    print("position\tvalue\tbest_moves")
    for stage in STAGES:
        for row in itertools.islice(filter(None, map(row_for, candidates(stage))), PER_STAGE):
            print(row, flush=True)
