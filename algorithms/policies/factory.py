"""`py`: a policy from a user's own function or class."""

import contextlib
import importlib
import inspect
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from algorithms.options import Seed, parse
from uttt_env.errors import Failure, InputError, shown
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
    make = _resolve(factory)
    parameters = _parameters(make)
    arguments = {key: _value(text, parameters.get(key)) for key, text in options.items()}
    arguments["seed"] = parse(Seed, seed, "seed") if isinstance(seed, str) else seed
    if "game" in parameters:
        arguments["game"] = game
    try:
        policy = make(**arguments)
    except (Exception, SystemExit) as error:
        raise InputError(f"{factory} failed: {describe(error)}") from error
    if not callable(policy):
        raise InputError(
            f"{factory} returned {shown(policy)}, not a callable from observation to action"
        )
    return policy


def describe(error: BaseException) -> str:
    """An exception from a user's code on one line, with the place where it was raised."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    frames = traceback.extract_tb(error.__traceback__)[1:]
    if not frames or isinstance(error, ImportError | SyntaxError):
        return text
    return f"{text} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Around calls into a policy: whatever it raises becomes one line that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, Failure | TimeoutError) else describe(error)
        raise Failure(f"{name}: {reason}") from None


def _resolve(factory: str) -> Callable[..., Any]:
    if not re.fullmatch(r"\w+([.:]\w+)+", factory):
        raise InputError(
            f"write factory=module.name for the function name in module.py, not {shown(factory)}"
        )
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        # With a colon, an import that fails inside the module is reported rather than passed over.
        make = pkgutil.resolve_name(factory if ":" in factory else ":".join(factory.rsplit(".", 1)))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {factory}: {describe(error)}") from error
    if not callable(make):
        raise InputError(f"{factory} is {shown(make)}, not a function or a class")
    return make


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
