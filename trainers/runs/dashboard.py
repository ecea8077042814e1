"""Writing a run's TensorBoard events."""

import json
import re
import textwrap
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from uttt_env.errors import InputError, shown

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
        self._name = str(folder)
        self._records = RecordWriter((folder / f"{_PREFIX}{stamp}.uttt").open("xb"))
        self._write(file_version="brain.Event:2")
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def log(self, step: int, entries: Mapping[str, Any]) -> dict[str, float]:
        """Write the entries, and return those that are points of curves."""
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

    def log_settings(self, settings: Mapping[str, Any]) -> None:
        """The run's row in the HParams table, where each curve's last point stands beside it."""
        cells = {
            key: value if isinstance(value, int | float | str) else json.dumps(value)
            for key, value in settings.items()
        }
        self._write(summary=hparams_pb(cells, trial_id=self._name))

    def close(self) -> None:
        self._records.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())


def _number(tag: str, entry: Any) -> float:
    try:
        return entry if type(entry) is int else float(entry)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(
            f"cannot log {shown(tag)}: {shown(entry)} is not a number, a text or a picture"
        ) from None
