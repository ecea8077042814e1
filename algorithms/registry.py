"""One spelling for every policy: `name:key=value,key=value`."""

import importlib
import re
from dataclasses import dataclass
from typing import Any

from uttt_env.errors import InputError, choose, shown
from uttt_env.policy import AnyPolicy

# Each is called with `seed=`, `game=` and the options as text.
_FACTORIES = {
    "random": "algorithms.policies.random:RandomPolicy",
    "mcts": "algorithms.policies.mcts:MCTSPolicy",
    "heuristic": "algorithms.policies.mcts:HeuristicPolicy",
    "az": "algorithms.policies.az:AZPolicy",
    "minimax": "algorithms.policies.minimax:MinimaxPolicy",
    "linear": "algorithms.policies.linear:LinearPolicy",
    "human": "algorithms.policies.human:HumanPolicy",
    "engine": "algorithms.policies.engine:EnginePolicy",
    "py": "algorithms.policies.factory:from_factory",
}
_MAX_LENGTH = 10_000
_OPTION = re.compile(r"""([^=,]*)=\s*(?:"([^"]*)"\s*|'([^']*)'\s*|((?!["'\s])[^,]*|))(?:,|\Z)""")


@dataclass(frozen=True)
class PolicySpec:
    name: str
    options: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "PolicySpec":
        """Read a spelling. This runs nothing, and checks the name but not the options' meaning."""
        if not isinstance(text, str) or len(text) > _MAX_LENGTH:
            raise InputError(
                f"a policy is text of up to {_MAX_LENGTH} characters, not {shown(text)}"
            )
        name, _, rest = text.partition(":")
        if set(name) & set("=(/\\"):  # options without their colon, or a bare checkpoint
            raise InputError(
                f"{shown(text)} is not a policy; write name:key=value, as in "
                "mcts:simulations=800 or az:checkpoint=runs/mine"
            )
        name = choose("policy", name, _FACTORIES)
        options: dict[str, str] = {}
        while rest := rest.strip():
            match = _OPTION.match(rest)
            if not match or not match[1].strip():
                raise InputError(
                    f"cannot read {shown(rest)} in policy {shown(text)}: write options as "
                    "key=value,key=value, with quotes around a value that holds a comma"
                )
            key = match[1].strip().replace("-", "_")
            if name != "py":  # the options of a user's own factory keep their letter case
                key = key.lower()
            if key in options:
                raise InputError(f"option {shown(key)} is given twice in policy {shown(text)}")
            options[key] = match[2] or match[3] or (match[4] or "").strip()
            rest = rest[match.end() :]
        return cls(name, options)


def make_policy(spec: str, seed: int | None = None, game: str = "uttt") -> Any:
    """Make a policy from its spelling, such as `mcts:simulations=800`.

    A `seed=` among the options wins over the argument.
    """
    parsed = PolicySpec.parse(spec)
    module, _, name = _FACTORIES[parsed.name].partition(":")
    factory = getattr(importlib.import_module(module), name)
    try:
        policy: AnyPolicy = factory(**{"seed": seed, "game": game, **parsed.options})
    except InputError as error:
        raise InputError(f"{parsed.name}: {error}") from None
    return policy
