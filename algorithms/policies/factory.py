"""`py`: a policy from a user's own function or class."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from algorithms.options import Seed, parse
from algorithms.user_code import describe, importable, resolve
from uttt_env.errors import InputError, shown
from uttt_env.policy import AnyPolicy

_WORDS = {"true": True, "false": False, "none": None}
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,30})")
_REAL = re.compile(r"-?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def from_factory(
    factory: str = "", seed: int | str | None = None, game: str = "uttt", **options: str
) -> AnyPolicy:
    """Call `factory`, such as `package.module.name`, with `seed=` and the other options.

    Numbers, `true`, `false` and `none` arrive as such, unless the parameter is annotated `str`.
    The factory is also given `game=` if it has a parameter of that name.
    """
    if not factory:
        raise InputError("write factory=module.name for the function name in module.py")
    make = resolve(factory)
    parameters = _parameters(make)
    arguments = {key: _value(text, parameters.get(key)) for key, text in options.items()}
    arguments["seed"] = parse(Seed, seed, "seed") if isinstance(seed, str) else seed
    if "game" in parameters:
        arguments["game"] = game
    try:
        with importable():
            policy = make(**arguments)
    except (Exception, SystemExit) as error:
        raise InputError(f"{factory} failed: {describe(error)}") from error
    if not callable(policy):
        raise InputError(
            f"{factory} returned {shown(policy)}, not a callable from observation to action"
        )
    return policy


def _parameters(make: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(make).parameters)
    except ValueError:  # compiled code may have no signature
        return {}


def _value(text: str, parameter: inspect.Parameter | None) -> Any:
    if parameter and parameter.annotation in (str, "str"):
        return text
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _REAL.fullmatch(text) else _WORDS.get(text.lower(), text)
