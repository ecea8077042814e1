"""A program that is asked questions over its standard input and answers in lines."""

import contextlib
import io
import math
import os
import queue
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import Any

from algorithms.search.budget import check_cancelled
from uttt_env.errors import Failure, short_repr

MAX_LINE = 1 << 16  # bytes
_POLL_SECONDS = 0.02
_LINES_AHEAD = 16  # of the questions, after which a program that floods us must wait
_LEAVING_SECONDS = 1  # between the end of a process and of its output, in either order
_KEPT_ERRORS = 1000  # bytes
MAX_LOG = 1 << 20  # bytes
_FULL = b"\n[The log is full, so the rest is left out.]\n"
_LOGGING = threading.Lock()


class Child:
    """Runs without a shell, in a process group of its own, so `close` ends all that it started.

    With `quiet`, its standard error is kept back, and quoted only if it stops answering. A
    `listener` is given all of that instead of the terminal. Threads read the pipes, since Windows
    cannot poll one. After a `fork` it stays with the parent alone.
    """

    def __init__(
        self,
        command: Sequence[str],
        quiet: bool,
        environment: Mapping[str, str] | None = None,
        listener: Callable[[bytes], None] | None = None,
    ) -> None:
        self._process: Any = subprocess.Popen(
            command,
            bufsize=0,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE if quiet or listener else None,
            env=environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._owner, self._errors = os.getpid(), bytearray()
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._end = weakref.finalize(self, _end_group, self._process, self._owner)
        _in_thread(_read_lines, self._process, self._answers)
        kept = self._errors if quiet else bytearray()
        self._reader = self._process.stderr and _in_thread(_listen, self._process, kept, listener)

    @property
    def is_open(self) -> bool:
        return self._end.alive and self._owner == os.getpid()

    def ask(self, question: bytes, timeout: float = math.inf) -> str:
        """The next line that is not blank. If none comes, for whatever reason, the child ends."""
        try:
            with contextlib.suppress(OSError, ValueError):  # it has left, and reading tells why
                self._process.stdin.write(question)
            line = self._await_answer(timeout)
            if len(line) > MAX_LINE:
                raise Failure(f"the answer is longer than the limit of {MAX_LINE:,} bytes")
            if not line.endswith(b"\n"):
                raise Failure(self._last_words())
            return line.decode(errors="backslashreplace").strip()
        except BaseException:
            self.close()
            raise

    def close(self, patience: float = 0) -> None:
        """End its input, give it `patience` seconds to leave, and then kill it."""
        try:
            if self.is_open:
                self._process.stdin.close()
                self._wait(patience)
        finally:
            self._end()
        if self._reader and self._owner == os.getpid():
            self._reader.join(_LEAVING_SECONDS)

    def _await_answer(self, timeout: float) -> bytes:
        deadline, has_left = time.monotonic() + timeout, False
        while time.monotonic() < deadline:
            check_cancelled()
            with contextlib.suppress(queue.Empty):
                return self._answers.get(timeout=_LEAVING_SECONDS if has_left else _POLL_SECONDS)
            if has_left:  # and something that it started holds the pipe open
                return b""
            has_left = self._process.poll() is not None
        raise TimeoutError(f"no whole line within {timeout:g} s; is the output flushed?")

    def _wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def _last_words(self) -> str:
        self._wait(_LEAVING_SECONDS)
        if (status := self._process.returncode) is None:
            return "the process closed its output"
        if self._reader:
            self._reader.join(_LEAVING_SECONDS)
        how = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        said = self._errors.decode(errors="backslashreplace").strip().rpartition("\n")[2]
        return f"the process {how}" + (f", saying {short_repr(said)}" if said else "")


def add_to_log(log: Path, printed: bytes) -> None:
    """Keep the first MAX_LOG bytes. A log that cannot be written costs no game."""
    with _LOGGING, contextlib.suppress(OSError):
        log.parent.mkdir(exist_ok=True)
        with log.open("ab") as file:
            room = MAX_LOG - len(_FULL) - file.tell()
            if room >= 0:
                file.write(printed if len(printed) <= room else printed[:room] + _FULL)


def _in_thread(function: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _read_lines(process: Any, answers: "queue.SimpleQueue[bytes]") -> None:
    with io.BufferedReader(process.stdout) as output:
        while line := output.readline(MAX_LINE + 1):
            if not line.isspace():
                answers.put(line)
            while answers.qsize() >= _LINES_AHEAD and not process.stdin.closed:
                time.sleep(_POLL_SECONDS)
            if process.stdin.closed:
                break
        answers.put(b"")
        while output.read1():  # so that what it prints as it leaves does not break its pipe
            pass


def _listen(process: Any, errors: bytearray, listener: Callable[[bytes], None] | None) -> None:
    """The listener gets whole lines, since several processes may share one log."""
    unfinished = b""
    with process.stderr:
        while data := process.stderr.read(MAX_LINE):
            errors[:] = (errors + data)[-_KEPT_ERRORS:]
            data = unfinished + data
            end = data.rfind(b"\n") + 1 or len(data) * (len(data) > MAX_LINE)
            unfinished = data[end:]
            if listener and end:
                listener(data[:end])
    if listener and unfinished:
        listener(unfinished)


def _end_group(process: Any, owner: int) -> None:
    if owner != os.getpid():
        return
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.stdin.close()
    process.kill()
    process.wait()
