"""Writing a run's TensorBoard events."""

import textwrap
from pathlib import Path
from typing import Any, TypeAlias

from torch.utils.tensorboard import SummaryWriter

Entries: TypeAlias = dict[str, Any]  # tag -> number, text or picture


class Dashboard:
    """Steps are iterations. Whatever an interrupted run logged from `first_step` on is dropped."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._writer = SummaryWriter(str(folder), purge_step=first_step)

    def log(self, step: int, entries: Entries) -> None:
        """Numbers become curves, text is shown as typed, and [row, col, rgb] arrays as pictures."""
        for tag, entry in entries.items():
            if isinstance(entry, str):
                self._writer.add_text(tag, textwrap.indent(entry, "    "), step)
            elif getattr(entry, "ndim", 0):
                self._writer.add_image(tag, entry, step, dataformats="HWC")
            else:
                self._writer.add_scalar(tag, entry, step)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
