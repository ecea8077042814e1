"""Whatever a field of a stored file is changed to, opening it gives a result or a clear error."""

import contextlib
import json
import shutil
import struct

import pytest

from algorithms import make_policy
from algorithms.linear import LinearModel
from algorithms.networks.checkpoint import Network
from tests.helpers import DATA
from trainers.az.config import AZConfig
from trainers.core.run import Run
from uttt_env import InputError
from uttt_env.records import read_records

JUNK = [None, True, -1, 0, 10**30, 0.5, float("nan"), "", "x", [], ["x"], [[]], {}, {"x": None}]


def damaged(fields):
    """The object with each field in turn left out or replaced, however deep it lies."""
    yield fields | {"extra": 1}
    for key, value in fields.items():
        yield {other: kept for other, kept in fields.items() if other != key}
        for junk in [*JUNK, *(damaged(value) if isinstance(value, dict) else ())]:
            yield fields | {key: junk}


def split(sample):
    """A safetensors file's table of contents, and its data."""
    data = sample.read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    return json.loads(data[8 : 8 + length]), data[8 + length :]


def join(path, contents, data):
    text = json.dumps(contents).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def open_state(path):
    status = Run(path.parent, AZConfig(), None, lambda: None).status
    assert status.iteration + status.games + status.seconds + sum(status.metrics.values())


@pytest.mark.parametrize(
    ("sample", "load"),
    [
        ("az-run-v1/best.safetensors", Network.load),
        ("az-run-v1/state.safetensors", open_state),
        ("linear/uttt-v1.safetensors", LinearModel.load),
    ],
)
def test_a_damaged_header_is_harmless_or_refused(tmp_path, sample, load):
    path = shutil.copy(DATA / sample, tmp_path / sample.partition("/")[2])
    load(path)
    contents, data = split(path)
    for header in damaged(json.loads(contents["__metadata__"]["uttt"])):
        join(path, contents | {"__metadata__": {"uttt": json.dumps(header)}}, data)
        with contextlib.suppress(InputError):
            load(path)


@pytest.mark.parametrize("sample", ["version1.jsonl", "companions1.jsonl"])
def test_a_damaged_record_is_sound_or_refused(tmp_path, sample):
    line = (DATA / "records" / sample).read_text().splitlines()[-1]
    for fields in damaged(json.loads(line)):
        (tmp_path / sample).write_text(json.dumps(fields) + "\n")
        try:
            (record,) = read_records(tmp_path / sample)
        except InputError:
            continue
        assert len(list(record.states())) == len(record.actions) + 1


def test_a_checkpoint_that_claims_enormous_tensors_takes_no_memory(tmp_path):
    path, (contents, data) = tmp_path / "huge", split(DATA / "az-run-v1" / "best.safetensors")
    claim = {"dtype": "F32", "shape": [2**40], "data_offsets": [len(data), len(data) + 2**42]}
    join(path, contents | {"huge": claim}, data)
    with pytest.raises(InputError, match="truncated"):
        make_policy(f"az:checkpoint={path}")

    header = json.loads(contents["__metadata__"]["uttt"])
    header["architecture"] = {"kind": "resnet", "blocks": 80, "channels": 1024}
    join(path, contents | {"__metadata__": {"uttt": json.dumps(header)}}, data)
    with pytest.raises(InputError, match="do not fit"):
        make_policy(f"az:checkpoint={path}")
