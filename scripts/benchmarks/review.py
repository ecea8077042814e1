"""`uttt review`: its time, what it marks, and how far its estimates can be trusted."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.harness import Figure
from trainers.evaluation.review import review
from trainers.tournament import Plan, run_tournament
from uttt_env.records import GameRecord, read_records

ON_REQUEST = True


def played(first: str, second: str, games: int) -> list[GameRecord]:
    with tempfile.TemporaryDirectory() as folder:
        run_tournament(Plan([first, second], games), out=folder)
        return list(read_records(Path(folder, "games.jsonl")))


def marks(first: str, second: str, games: int) -> Iterator[Figure]:
    records, started = played(first, second, games), time.process_time()
    reviews = list(map(review, records))
    seconds = (time.process_time() - started) / games
    exact = [max(move.number for move in each.moves if not move.proven) + 1 for each in reviews]
    measured = f"{seconds:.1f} s a game, exact from move {min(exact)} to {max(exact)}"
    yield Figure(f"{games} games of {first} against {second}", measured)
    for policy in dict.fromkeys((first, second)):
        chosen = [
            move
            for each in reviews
            for move in each.moves
            if not move.given and each.name(move.player).startswith(policy)
        ]
        yield Figure(f"  {policy}", f"{sum(bool(m.mark) for m in chosen)} of {len(chosen)} marked")


def estimates() -> Iterator[Figure]:
    """In the solved endings, where the truth is known."""
    counts = Counter(
        (bool(exact.mark), bool(estimate.mark))
        for record in played("az:simulations=200", "az:simulations=200", 20)
        for exact, estimate in zip(review(record).moves, review(record, nodes=0).moves, strict=True)
        if exact.proven
    )
    for is_mistake, verb in (True, "changed"), (False, "kept"):
        marked, unmarked = counts[is_mistake, True], counts[is_mistake, False]
        what = f"With no solver, moves marked of those that {verb} the exact value"
        yield Figure(what, f"{marked} of {marked + unmarked}")


def run() -> Iterator[Figure]:
    review(played("random", "random", 1)[0])  # loads the kernels
    yield from marks("az:simulations=50000", "az:simulations=50000", 4)
    yield from marks("az", "az", 8)
    yield from marks("az", "random", 4)
    yield from estimates()
