"""A program that is asked questions over its standard input and answers in lines."""

import contextlib
import math
import os
import selectors
import signal
import subprocess
import time
import weakref
from collections.abc import Mapping, Sequence
from subprocess import PIPE
from typing import IO, Any

from algorithms.search.budget import check_cancelled
from uttt_env.errors import Failure, shown

MAX_LINE = 1 << 16  # bytes
_POLL_SECONDS = 0.02
_KEPT_ERRORS = 1000  # bytes


class Child:
    """Runs without a shell, in a process group of its own, so `close` ends all that it started.

    With `quiet`, its standard error is kept back, and quoted only if it stops answering.
    """

    def __init__(
        self, command: Sequence[str], quiet: bool, environment: Mapping[str, str] | None = None
    ) -> None:
        self._process: Any = subprocess.Popen(
            command,
            bufsize=0,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE if quiet else None,
            env=environment,
            start_new_session=True,
        )
        self._end = weakref.finalize(self, _end_group, self._process)
        self._output = self._errors = b""
        self._streams = selectors.PollSelector()
        for stream in filter(None, (self._process.stdout, self._process.stderr)):
            self._streams.register(stream, selectors.EVENT_READ)

    @property
    def is_open(self) -> bool:
        return self._end.alive

    def ask(self, question: bytes, timeout: float = math.inf) -> str:
        """The next line that is not blank. If none comes, for whatever reason, the child ends."""
        try:
            with contextlib.suppress(BrokenPipeError):  # reading tells why
                self._process.stdin.write(question)
            return self._read_line(timeout).decode(errors="replace").strip()
        except BaseException:
            self.close()
            raise

    def close(self, patience: float = 0) -> None:
        """End its input, give it `patience` seconds to leave, and then kill it."""
        try:
            self._process.stdin.close()
            self._wait(patience)
        finally:
            self._end()

    def _read_line(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while b"\n" not in self._output:
            check_cancelled()
            if time.monotonic() > deadline:
                raise TimeoutError(f"no whole line within {timeout:g} s; is the output flushed?")
            if len(self._output) > MAX_LINE:
                raise Failure(f"the answer is longer than the limit of {MAX_LINE:,} bytes")
            has_left = self._process.poll() is not None
            ready: Any = self._streams.select(_POLL_SECONDS)
            for key, _ in ready:
                self._take_from(key.fileobj)
            if has_left and not ready:
                raise Failure(self._last_words())
        line, _, rest = self._output.partition(b"\n")
        self._output = rest.lstrip()
        return line

    def _take_from(self, stream: IO[bytes]) -> None:
        data = stream.read(MAX_LINE)
        if not data:
            self._streams.unregister(stream)
        elif stream is self._process.stdout:
            self._output = (self._output + data).lstrip()
        else:
            self._errors = (self._errors + data)[-_KEPT_ERRORS:]

    def _wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def _last_words(self) -> str:
        status = self._process.returncode
        how = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        said = self._errors.decode(errors="replace").strip().rpartition("\n")[2]
        return f"the process {how}" + (f", saying {shown(said)}" if said else "")


def _end_group(process: "subprocess.Popen[bytes]") -> None:
    with process, contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
