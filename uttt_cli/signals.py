"""How a command is stopped from outside."""

import contextlib
import signal
from collections.abc import Iterator

INTERRUPTED = 130  # the exit status that shells expect after Ctrl-C


@contextlib.contextmanager
def interrupted_by_signals() -> Iterator[None]:
    """Let `kill` and a closed terminal act as Ctrl-C does: results are kept, and children ended."""
    with contextlib.ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)  # Windows has no SIGHUP
            if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield
