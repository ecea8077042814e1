"""Write the openings that `--openings even` means: random ones that a deep search finds even."""

import numpy as np

from algorithms import BatchSearch
from algorithms.machine import core_count
from trainers.evaluation.openings import EVEN, drawn_openings
from uttt_env import State, States
from uttt_env.files import write_atomically
from uttt_env.records import GameRecord

PLIES, EACH = range(4, 11), 300
# Simulations, and how far from 0 the value may be. The short search only saves time.
STAGES = (500, 0.1), (20_000, 0.08)
RULES = "most_boards", "standard"


def last_state(rules: str, moves: tuple[int, ...]) -> State:
    *_, state = GameRecord(State(rules), moves).states()
    assert isinstance(state, State)
    return state


def even_openings(plies: int, search: BatchSearch) -> list[tuple[int, ...]]:
    """No two lead to the same position, even if it is mirrored or turned."""
    source, seen = drawn_openings(State(), plies, seed=plies), set()
    found: list[tuple[int, ...]] = []
    while len(found) < EACH:
        batch = []
        for _, moves in (next(source) for _ in range(100)):
            state = last_state(RULES[0], moves)
            if state not in seen:
                seen |= set(map(state.transformed, range(8)))
                batch.append(moves)
        for simulations, margin in STAGES:
            for rules in RULES:
                states = States.of([last_state(rules, moves) for moves in batch])
                values = search(states, simulations=simulations).values
                batch = [batch[row] for row in np.flatnonzero(abs(values) <= margin)]
        found += batch
    return found[:EACH]


if __name__ == "__main__":
    search = BatchSearch("packaged", 1, threads=core_count())
    lines = (
        " ".join(map(State.move_name, moves))
        for plies in PLIES
        for moves in even_openings(plies, search)
    )
    write_atomically(EVEN, "\n".join(lines) + "\n")
