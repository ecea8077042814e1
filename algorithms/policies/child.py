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
from subprocess import PIPE
from typing import Any

from algorithms.search.budget import check_cancelled
from uttt_env.errors import Failure, short_repr

MAX_LINE = 1 << 16  # bytes
_POLL_SECONDS = 0.02
_LEAVING_SECONDS = 1  # between the end of a process and of its output, in either order
_KEPT_ERRORS = 1000  # bytes


class Child:
    """Runs without a shell, in a process group of its own, so `close` ends all that it started.

    With `quiet`, its standard error is kept back, and quoted only if it stops answering. Threads
    read the pipes, since Windows cannot poll one. After a `fork` it stays with the parent alone.
    """

    def __init__(
        self, command: Sequence[str], quiet: bool, environment: Mapping[str, str] | None = None
    ) -> None:
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE if quiet else None,
            env=environment,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._owner, self._errors = os.getpid(), bytearray()
        self._questions: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._end = weakref.finalize(self, _end_group, self._process, self._questions, self._owner)
        _in_thread(_converse, self._process, self._questions, self._answers)
        self._listener = _in_thread(_keep_end, self._process, self._errors) if quiet else None

    @property
    def is_open(self) -> bool:
        return self._end.alive and self._owner == os.getpid()

    def ask(self, question: bytes, timeout: float = math.inf) -> str:
        """The next line that is not blank. If none comes, for whatever reason, the child ends."""
        try:
            self._questions.put(question)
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
                self._questions.put(None)
                self._wait(patience)
        finally:
            self._end()

    def _await_answer(self, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            check_cancelled()
            has_left = self._process.poll() is not None
            with contextlib.suppress(queue.Empty):
                return self._answers.get(timeout=_LEAVING_SECONDS if has_left else _POLL_SECONDS)
            if has_left:  # and something that it started holds the pipe open
                return b""
        raise TimeoutError(f"no whole line within {timeout:g} s; is the output flushed?")

    def _wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def _last_words(self) -> str:
        self._wait(_LEAVING_SECONDS)
        if (status := self._process.returncode) is None:
            return "the process closed its output"
        if self._listener:
            self._listener.join(_LEAVING_SECONDS)
        how = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        said = self._errors.decode(errors="backslashreplace").strip().rpartition("\n")[2]
        return f"the process {how}" + (f", saying {short_repr(said)}" if said else "")


def _in_thread(function: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _converse(
    process: Any, questions: "queue.SimpleQueue[bytes | None]", answers: "queue.SimpleQueue[bytes]"
) -> None:
    with io.BufferedReader(process.stdout) as output:
        with process.stdin:
            while (question := questions.get()) is not None:
                with contextlib.suppress(OSError):  # it has left, and reading tells why
                    process.stdin.write(question)
                while (line := output.readline(MAX_LINE + 1)).isspace():
                    pass
                answers.put(line)
        while output.read1():  # so that what it prints as it leaves does not break its pipe
            pass


def _keep_end(process: Any, errors: bytearray) -> None:
    with process.stderr:
        while data := process.stderr.read(MAX_LINE):
            errors[:] = (errors + data)[-_KEPT_ERRORS:]


def _end_group(
    process: "subprocess.Popen[bytes]", questions: "queue.SimpleQueue[bytes | None]", owner: int
) -> None:
    if owner != os.getpid():
        return
    questions.put(None)
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()
