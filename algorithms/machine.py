"""What this machine has: its memory and its cores."""

import math
import os

from uttt_env.errors import InputError


def installed_memory() -> float:
    """This machine's bytes of memory, or infinity where the system does not tell."""
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def check_memory(wanted: int) -> None:
    if wanted > (installed := installed_memory()):
        raise InputError(f"{wanted:,} bytes is more than this machine's memory ({installed:,})")


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
