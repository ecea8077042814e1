"""The errors that users see as one line, and helpers that word them."""

import contextlib
import difflib
import reprlib
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 60


class InputError(ValueError):
    """A mistake in what the user gave. The message is one line that names the cause."""


class RulesError(InputError):
    """A mistake in the code of a user's own game. No player is to blame for it."""


class Failure(RuntimeError):
    """A job that could not go on, through no mistake in its input. The message says why."""


@contextlib.contextmanager
def naming(place: object) -> Iterator[None]:
    """Put the place, if there is one, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def short_repr(value: object) -> str:
    """Quote a user's value for a message, cut to a readable length."""
    return " ".join(_SHORT.repr(value).splitlines())


def printable(text: str) -> str:
    """Anyone's text, with a space for each character that could steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one if there is one."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name)[:100].lower(), choices, n=1)
    if nearest:
        advice = f"did you mean '{nearest[0]}'?"
    else:
        advice = f"choose from {', '.join(choices)}" if choices else "there are none"
    return InputError(f"unknown {kind} {short_repr(name)}; {advice}")


def choose(kind: str, name: object, known: Iterable[str]) -> str:
    """Return the one of `known` that `name` spells, in any letter case and with `-` for `_`."""
    choices = list(known)
    spelled = str(name).strip().lower().replace("-", "_")
    for choice in choices:
        if choice.replace("-", "_") == spelled:
            return choice
    raise unknown(kind, name, choices)


def name_clash(*packages: str) -> str | None:
    """Says which of `packages` would be imported from somewhere else, and what to do about it."""
    for name in packages:
        spec, ours = find_spec(name), Path(__file__).resolve().parents[1] / name / "__init__.py"
        if spec and spec.origin and (found := Path(spec.origin).resolve()) != ours:
            theirs = found.parent if spec.submodule_search_locations else found
            return (
                f"{theirs} hides the package '{name}' of uttt-env; rename it, or move it into a "
                "package of your own"
            )
    return None
