import errno
import os
import re
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest

from tests.helpers import ROOT, python
from uttt_env.kernels import compiler, simd
from uttt_env.kernels.compiler import kernel

FIRST_STEP = "import uttt_env; print(uttt_env.State().play(40).to_move)"


@kernel
def use_floats(left, right, out):
    a, b = simd.load(left, 1, 16), simd.load(right, 0, 16)
    simd.store(out, 0, simd.where_positive(a, a * a / b + 1.0, -2.0))
    simd.store(out, 16, simd.exp(simd.minimum(a, 0) - b))
    return simd.total(a), simd.largest(simd.first_lanes(a, 5, -np.inf)), simd.at_least(a, 0.5)


@kernel
def use_integers(left, right, out):
    simd.store(out, 0, simd.dot_pairs(simd.load(left, 0, 64), simd.load(right, 0, 64)))


@kernel
def use_bits(words, out):
    simd.store(out, 0, simd.count_bits((simd.load(words, 0, 16) ^ 0x5A5A5A5A5) & -8))


def test_bit_operations_equal_numpy():
    words, out = np.random.default_rng(0).integers(2**36, size=16), np.arange(16)
    use_bits(words, out)
    assert out.tolist() == np.bitwise_count((words ^ 0x5A5A5A5A5) & -8).tolist()


def test_vector_operations_equal_numpy():
    rng = np.random.default_rng(0)
    left, b = rng.normal(size=17).astype("f"), rng.uniform(0.1, 3, 16).astype("f")
    out, a = np.empty(32, "f"), left[1:]
    total, largest, bits = use_floats(left, b, out)
    expected = [np.where(a > 0, a * a / b + 1, -2), np.exp(a.clip(max=0) - b)]
    np.testing.assert_allclose(out, np.concatenate(expected), rtol=1e-4)
    np.testing.assert_allclose([total, largest], [a.sum(), a[:5].max()], rtol=1e-5)
    assert bits == sum(1 << int(lane) for lane in np.flatnonzero(a >= 0.5))

    x, y = rng.integers(-32767, 32767, (2, 64), np.int16)
    use_integers(x, y, sums := np.empty(32, np.int32))
    assert sums.tolist() == (x.astype(int) * y).reshape(32, 2).sum(axis=1).tolist()


def test_kernels_compile_once_and_again_when_a_callee_changes(tmp_path):
    shutil.copytree(ROOT / "uttt_env", tmp_path / "uttt_env", ignore=lambda *_: ["__pycache__"])
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}

    def run():
        done = python("-c", FIRST_STEP, cwd=tmp_path, env=environment)
        return done.stdout.strip(), "Compiling" in done.stderr

    assert [run(), run()] == [("1", True), ("1", False)]
    rules = tmp_path / "uttt_env" / "ultimate" / "rules.py"
    rules.write_text(rules.read_text().replace("to_move = mover ^ 1", "to_move = mover + 7"))
    assert run() == ("7", True)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


FACTOR = 2


def scale(number):
    return FACTOR * number


def scale_afresh():
    """The result of a kernel that is new, as in another process, and whether it came from disk."""
    compiled = kernel(scale)
    return compiled(10), bool(compiled.stats.cache_hits)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"ELF", b"elf")]
)
def test_a_cache_that_can_no_longer_be_read_is_made_again(cache, damage):
    scale_afresh()
    (saved,) = cache.rglob("*.nbc")
    saved.write_bytes(damage(saved.read_bytes()) + b".")
    assert [scale_afresh(), scale_afresh()] == [(20, False), (20, True)]


def test_a_save_that_fails_halfway_leaves_no_stale_code(cache, monkeypatch):
    def replace_all_but_code(source, target, replace=os.replace):
        if Path(target).suffix == ".nbc":
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    scale_afresh()
    monkeypatch.setitem(globals(), "FACTOR", 3)
    monkeypatch.setattr(compiler, "_source_hash", lambda package: "edited")
    with monkeypatch.context() as full_disk:
        full_disk.setattr(os, "replace", replace_all_but_code)
        assert scale_afresh() == (30, False)
    assert [scale_afresh(), scale_afresh()] == [(30, False), (30, True)]


def test_two_kinds_of_processor_never_load_each_others_code(cache, monkeypatch):
    scale_afresh()
    (ours,) = cache.rglob("*.nbc")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(numba.config, "CPU_NAME", "generic")
        elsewhere.setitem(globals(), "FACTOR", 3)  # to tell its code from ours
        assert [scale_afresh(), scale_afresh()] == [(30, False), (30, True)]
    assert scale_afresh() == (20, True)
    (theirs,) = set(cache.rglob("*.nbc")) - {ours}
    shutil.copy(theirs, ours)
    assert scale_afresh() == (20, False)


def test_only_the_compiler_imports_undocumented_parts_of_numba():
    documented = {"numba", "numba.extending", "numba.core.event"}
    for package in ("uttt_env", "algorithms", "trainers"):
        for path in set((ROOT / package).rglob("*.py")) - {Path(compiler.__file__)}:
            source = path.read_text("utf-8").replace("from numba.core import cgutils\n", "")
            assert set(re.findall(r"(?:from|import) (numba[\w.]*)", source)) <= documented, path
