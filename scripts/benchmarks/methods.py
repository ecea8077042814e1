"""What each part of the search gains, as `docs/methods.md` reports. It takes ten minutes."""

from collections.abc import Iterator

from scripts.benchmarks.harness import AZ, EQUAL_TIME, Figure, match

ON_REQUEST = True
_BRIEF = "az:seconds=0.002"
_CHANGES = (
    "expand_all=false,exploration=1,visit_bonus=1e9",
    "policy_weight=0.65,value_temperature=0.3,exploration=0.65",
    "value_temperature=1000,policy_weight=1",
    "minimax_weight=0",
    "correction_rate=0",
    "solver_cells=0",
    "visit_bonus=1e9",
    "reuse=false",
)


def run() -> Iterator[Figure]:
    for change in _CHANGES:
        yield match(f"{_BRIEF},{change}", _BRIEF, 1000, rules="most_boards", even=True)
    yield match(f"minimax:score=network,{EQUAL_TIME}", AZ, 100, rules="most_boards", even=True)
    yield match(f"{AZ},threads=2", AZ, 400, rules="most_boards", at_once=1, even=True)
