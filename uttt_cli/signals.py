"""How a command is stopped from outside."""

import _thread
import contextlib
import signal
import threading
import traceback
from collections.abc import Iterator
from types import FrameType

_RETRY = 0.01  # seconds


@contextlib.contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """Let `kill` and a closed terminal act as Ctrl-C does: results are kept, and children ended."""
    with contextlib.ExitStack() as stack:
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP
            # A signal that the caller ignores, as nohup does, stays ignored.
            if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                stack.callback(signal.signal, number, signal.signal(number, _interrupt))
        yield


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Waits for LLVM to return: an exception in its callbacks is lost, and breaks the kernel."""
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if "llvmlite.binding.ffi" not in modules:
        raise KeyboardInterrupt
    threading.Timer(_RETRY, _thread.interrupt_main, [number]).start()
