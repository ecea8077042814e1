"""Writing a run's TensorBoard events."""

import re
import textwrap
import time
from pathlib import Path
from typing import Any, TypeAlias

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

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

    def log(self, step: int, entries: Entries) -> None:
        for tag, entry in entries.items():
            if isinstance(entry, str):  # indented, so that Markdown shows it as typed
                self._write(step=step, summary=summary.text(tag, textwrap.indent(entry, "    ")))
            elif getattr(entry, "ndim", 0):
                self._write(step=step, summary=summary.image(tag, entry, dataformats="HWC"))
            else:
                self._write(step=step, summary=summary.scalar(tag, entry))
        self._records.flush()

    def close(self) -> None:
        self._records.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())
