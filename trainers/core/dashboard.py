"""A run's TensorBoard events: writing them, and reading its curves back."""

import json
import re
import textwrap
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from trainers.core.config import as_yaml, flattened
from uttt_env.errors import InputError, short_repr

Entries: TypeAlias = dict[str, Any]  # tag -> number, text, or picture as [row, col, rgb]

_PREFIX = "events.out.tfevents."


class Dashboard:
    """Steps are iterations. Whatever an interrupted run logged from `first_step` on is dropped.

    It writes at once, not from a thread as `SummaryWriter` does, so a full disk is noticed before
    the iteration counts. And its file always sorts last, which is the order TensorBoard reads in.
    """

    def __init__(self, folder: Path, first_step: int) -> None:
        stamps = (re.match(rf"{_PREFIX}(\d+)", path.name) for path in folder.iterdir())
        stamp = max([int(time.time()), *(int(found[1]) + 1 for found in stamps if found)])
        self._records = RecordWriter((folder / f"{_PREFIX}{stamp}.uttt").open("xb"))
        self._write(file_version="brain.Event:2")
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def log(self, step: int, entries: Mapping[str, Any]) -> dict[str, float]:
        """Write the entries, and return those that are points of curves."""
        from torch.utils.tensorboard import summary  # here, so that reading needs no torch

        curves = {}
        for tag, entry in entries.items():
            if isinstance(entry, str):  # indented, so that Markdown shows it as typed
                written = summary.text(str(tag), textwrap.indent(entry, "    "))
            elif getattr(entry, "ndim", 0) == 3:
                written = summary.image(str(tag), entry, dataformats="HWC")
            else:
                curves[str(tag)] = _number(tag, entry)
                written = summary.scalar(str(tag), curves[str(tag)])
            self._write(step=step, summary=written)
        self._records.flush()
        return curves

    def log_settings(self, step: int, settings: Mapping[str, Any]) -> None:
        """As text, and as the run's row in the HParams table, beside each curve's last point.

        A column must hold one type, so a setting that is null has no cell. With no id of its own,
        the row goes by the folder in which TensorBoard finds it, even after a move or a copy.
        """
        self.log(step, {"train/config": as_yaml(settings)})
        cells = {
            key: value if isinstance(value, int | float | str) else json.dumps(value)
            for key, value in flattened(settings)
            if value is not None
        }
        self._write(summary=hparams_pb(cells, trial_id=""))

    def close(self) -> None:
        self._records.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())


def read_curves(folder: Path) -> dict[str, dict[int, float]]:
    """Each curve's points by step, less those that a later start of the run dropped."""
    curves: dict[str, dict[int, float]] = {}
    for file in sorted(folder.glob(f"{_PREFIX}*")):
        for event in LegacyEventFileLoader(str(file)).Load():
            if event.session_log.status == SessionLog.START:
                for tag, points in curves.items():
                    curves[tag] = {step: got for step, got in points.items() if step < event.step}
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    curves.setdefault(value.tag, {})[event.step] = value.simple_value
    return {tag: points for tag, points in curves.items() if points}


def _number(tag: str, entry: Any) -> float:
    try:
        return entry if type(entry) is int else float(getattr(entry, "detach", lambda: entry)())
    except (TypeError, ValueError, RuntimeError):
        raise InputError(
            f"cannot log {short_repr(tag)}: {short_repr(entry)} is no number, text or picture"
        ) from None
