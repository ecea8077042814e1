"""Policies as the commands use them: set by flags, and kept open for as long as they play."""

import contextlib
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from algorithms.policies.spec import PolicySpec
from algorithms.registry import make_policy
from algorithms.user_code import importable
from uttt_env.errors import InputError
from uttt_env.policy import close_policies

_TREE_SEARCH = {"limit": "seconds", "max_mem": "memory"}
# What the flags are called by the policies that have them.
_OPTIONS = {
    "mcts": _TREE_SEARCH,
    "heuristic": _TREE_SEARCH,
    "az": {**_TREE_SEARCH, "threads": "threads"},
    "minimax": {**_TREE_SEARCH, "table_mem": "memory", "depth": "depth"},
}


@contextlib.contextmanager
def opened(spec: PolicySpec, seed: int | None, game: str = "uttt") -> Iterator[Any]:
    """The policy, closed afterwards. A user's code may import from the working folder till then."""
    with importable() if spec.code else contextlib.nullcontext():
        policy = make_policy(spec, seed, game)
        try:
            yield policy
        finally:
            close_policies([policy])


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def flags_of(spec: PolicySpec) -> Collection[str]:
    """The flags that a policy has an option for."""
    return _OPTIONS.get(spec.name, {})


def with_flags(spec: PolicySpec, given: Mapping[str, Any]) -> PolicySpec:
    """The policy, with those of the flags that it has, under its own names for them."""
    options, sources = dict(spec.options), {option: f"{option}=" for option in spec.options}
    for name in filter(flags_of(spec).__contains__, given):
        option = _OPTIONS[spec.name][name]
        if option in sources:
            raise InputError(
                f"{sources[option]} and {flag(name)} both set {spec.name}'s {option}; give one"
            )
        options[option], sources[option] = str(given[name]), flag(name)
    return replace(spec, options=options)


def note_unused(user: str, given: Collection[str], used: Collection[str]) -> None:
    if unused := [flag(name) for name in given if name not in used]:
        print(f"note: {user} does not use {', '.join(unused)}", file=sys.stderr)
