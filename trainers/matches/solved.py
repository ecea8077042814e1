"""Tables of solved positions, against which a policy's moves are checked."""

import csv
from pathlib import Path

from uttt_env.ultimate.state import State


def read_solved(path: Path) -> list[tuple[State, set[int]]]:
    """Positions that are not lost under `standard` rules, and the moves that keep their value."""
    with path.open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["value"] != "-1"]
    return [
        (
            State.from_notation(row["position"]),
            set(map(State.parse_move, row["best_moves"].split())),
        )
        for row in rows
    ]
