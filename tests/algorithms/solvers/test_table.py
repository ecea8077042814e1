import hashlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from algorithms import solve
from algorithms.solvers.proof import INFINITE
from algorithms.solvers.table import STORED, look_up, new_table, store, store_all
from tests.helpers import DATA, reference
from uttt_env import InputError, State
from uttt_env.kernels.compiler import kernel
from uttt_env.kernels.rng import new_rng, random_below

SAMPLE = DATA / "analysis" / "version1.table"
SAMPLED = State.from_notation(reference("endgames")[199]["position"])
DRAWN = State.from_notation(reference("middlegames")[4]["position"])


@kernel
def hammer(table, rng, rounds):
    """Store and read a few keys whose numbers follow from them. Counts the hits and the lies."""
    hits = lies = 0
    for _ in range(rounds):
        low, high = 1 + random_below(rng, 2), 1 + random_below(rng, 2)
        if random_below(rng, 2):
            store(table, np.uint64(low), np.uint64(high), 10 * low + high, 10 * high + low, 0)
        else:
            phi, delta = look_up(table, np.uint64(low), np.uint64(high))
            hits += phi != 0
            lies += phi != 0 and (phi != 10 * low + high or delta != 10 * high + low)
    return hits, lies


def test_racing_threads_never_read_a_torn_entry():
    table = new_table(64)
    hammer(table, new_rng(0), 1)
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda seed: hammer(table, new_rng(seed), 5_000_000), range(4)))
    hits, lies = np.sum(counts, axis=0)
    assert hits > 100_000
    assert lies == 0


def test_a_bucket_keeps_its_costliest_entry_and_never_unlearns_a_proof():
    table = new_table(64)
    entries = [(1, 1, 0, INFINITE, 90), (2, 2, 5, 5, 1), (3, 3, 6, 6, 1), (1, 1, 7, 7, 1)]
    store_all(table, np.array(entries, STORED))
    assert set(table[0][["low", "phi", "work"]].tolist()) == {(1, 0, 91), (3, 6, 1)}


@pytest.mark.parametrize("engine", ["dfpn", "pn-dfpn"])
def test_an_interrupted_solve_goes_on_from_its_dump(engine, tmp_path):
    path, options = tmp_path / "new" / "table", {"engine": engine, "table_mem": "16M", "threads": 2}
    whole, seen = solve(DRAWN, **options), []

    def interrupt(known):
        seen.append(known.nodes)
        if known.nodes > whole.nodes / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(DRAWN, dump_table=path, progress=interrupt, **options)
    rest = solve(DRAWN, load_table=path, dump_table=path, **options)
    assert rest.value == 0
    assert rest.nodes < 0.85 * whole.nodes
    assert solve(DRAWN, load_table=path, table_mem="1M").value == 0
    assert list(path.parent.iterdir()) == [path]


def test_the_table_is_dumped_while_the_search_runs(tmp_path):
    path, dumps = tmp_path / "table", set()

    def watch(known):
        dumps.add(path.stat().st_size if path.exists() else None)

    solve(DRAWN, dump_table=path, dump_interval=1e-6, progress=watch, table_mem="4M")
    assert len(dumps) > 2


def test_the_saved_sample_still_answers_its_position():
    afresh, loaded = solve(SAMPLED, table_mem="1M"), solve(SAMPLED, load_table=SAMPLE)
    assert loaded.value == afresh.value
    assert loaded.nodes <= 2 < afresh.nodes


def with_impossible_numbers(data):
    body = data[:-32] + np.array([(1, 1, 0, 5, 1)], STORED).tobytes()
    return body + hashlib.sha256(body).digest()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a file of the format"),
        (lambda data: b"[" * 100_000, "not a file of the format"),
        (lambda data: data[:-1], "damaged or cut short"),
        (lambda data: data[: -STORED.itemsize], "damaged or cut short"),
        (lambda data: data[: data.index(b"\n") + 1], "damaged or cut short"),
        (lambda data: data[:-60] + bytes([data[-60] ^ 1]) + data[-59:], "damaged or cut short"),
        (with_impossible_numbers, "damaged or cut short"),
        (lambda data: data.replace(b'"version": 1', b'"version": 2'), "version 2"),
    ],
)
def test_a_damaged_table_is_refused_and_left_alone(damage, cause, tmp_path):
    path, data = tmp_path / "table", damage(SAMPLE.read_bytes())
    path.write_bytes(data)
    with pytest.raises(InputError, match=cause):
        solve(SAMPLED, load_table=path, dump_table=path, table_mem="1M")
    assert path.read_bytes() == data


def test_a_table_from_other_rules_is_refused():
    with pytest.raises(InputError, match="for 'standard' rules, not 'backend'"):
        solve(State("backend"), load_table=SAMPLE)
