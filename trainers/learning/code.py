"""The caller's own code in a run. The run stores its names as labels, and never runs them."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from algorithms.user_code import resolve
from uttt_env.errors import InputError, shown


def function_of(role: str, given: Callable[..., Any] | str | None) -> Callable[..., Any] | None:
    """What a caller gave for a role such as `loss`: a function, or the name of one."""
    function = resolve(given) if isinstance(given, str) else given
    if function is not None and not callable(function):
        raise InputError(f"{role}= wants a function, not {shown(given)}")
    return function


def labels(code: Mapping[str, Any]) -> list[str]:
    """Overrides that name the code given for each role."""
    return [
        f"code.{role}={json.dumps(_name(got))}" for role, got in code.items() if got is not None
    ]


def check_labels(stored: Mapping[str, str | None], code: Mapping[str, Any]) -> None:
    """Refuse to go on silently with the built-in piece in place of the caller's own."""
    for role, label in stored.items():
        if label is not None and code[role] is None:
            way_back = "" if role == "module" else f", or --set code.{role}=null for the built-in"
            raise InputError(
                f"this run has its own {role}, {shown(label)}, and a run holds no code: "
                f"give it again with --{role} or {role}={way_back}"
            )


def _name(given: Any) -> str:
    if isinstance(given, str):
        return given
    named = getattr(given, "func", given)  # of a partial
    named = named if hasattr(named, "__qualname__") else type(named)
    return f"{named.__module__}.{named.__qualname__}"
