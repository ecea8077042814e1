"""Flags such as `--limit`, which set the options of whichever policies have them."""

import sys
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from algorithms.policies.registry import PolicySpec
from uttt_env.errors import InputError

_TREE_SEARCH = {"limit": "seconds", "max_mem": "memory"}
# What the flags are called by the policies that have them.
_OPTIONS = {
    "mcts": _TREE_SEARCH,
    "heuristic": _TREE_SEARCH,
    "az": {**_TREE_SEARCH, "threads": "threads"},
    "minimax": {**_TREE_SEARCH, "table_mem": "memory", "depth": "depth"},
}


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
