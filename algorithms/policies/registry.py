"""Every policy by its name, and its one spelling: `LABEL=name:key=value,key=value`."""

import contextlib
import difflib
import pkgutil
import re
from dataclasses import dataclass, replace
from typing import Any, Self

from uttt_env.errors import InputError, choose, naming, short_repr
from uttt_env.games import GivenGame, typed_game

# Named rather than imported, since `human` in turn makes a policy for its hints.
POLICIES = {
    "random": "random:RandomPolicy",
    "mcts": "mcts:MCTSPolicy",
    "heuristic": "mcts:HeuristicPolicy",
    "az": "az:AZPolicy",
    "ppo": "ppo:PPOPolicy",
    "minimax": "minimax:MinimaxPolicy",
    "linear": "linear:LinearPolicy",
    "human": "human:HumanPolicy",
    "engine": "engine:EnginePolicy",
    "py": "factory:from_factory",
}
_MAX_LENGTH = 10_000
_MAX_LABEL = 60
_SHORT_SEARCH = 6400  # simulations
_OPTION = re.compile(r"""([^=,]*)=\s*(?:"([^"]*)"\s*|'([^']*)'\s*|((?!["'\s])[^,]*|))(?:,|\Z)""")


@dataclass(frozen=True)
class PolicySpec:
    name: str
    options: dict[str, str]
    label: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a spelling. This runs nothing, and checks the name but not the options' meaning."""
        if not isinstance(text, str) or len(text) > _MAX_LENGTH:
            raise InputError(
                f"a policy is text of up to {_MAX_LENGTH} characters, not {short_repr(text)}"
            )
        head, _, rest = text.partition(":")
        label, is_labelled, name = (part.strip() for part in head.rpartition("="))
        name = _read_name(name, text, bool(is_labelled))
        if is_labelled and not (0 < len(label) <= _MAX_LABEL and label.isprintable()):
            raise InputError(
                f"a label is 1 to {_MAX_LABEL} printable characters: {short_repr(text)}"
            )
        return cls(name, _read_options(rest, name, text), label or None)

    @property
    def code(self) -> str | None:
        """The user's own function or class that it names, if any."""
        return self.options.get("factory" if self.name == "py" else "module")

    @property
    def thinks_long(self) -> bool:
        """Whether a move may take long, and its tree more than some megabytes."""
        with contextlib.suppress(ValueError):  # which is for the policy to explain
            simulations = float(self.options.get("simulations", 0))
            return "seconds" in self.options or simulations > _SHORT_SEARCH
        return True

    def for_study(self) -> Self:
        """The same policy, set to judge a position rather than to play for a win."""
        if self.name != "az":
            return self
        return replace(self, options={"contempt": "0"} | self.options)


def make_policy(spec: str | PolicySpec, seed: int | None = None, game: GivenGame = "uttt") -> Any:
    """Make a policy from its spelling, such as `mcts:simulations=800`.

    A `seed=` among the options wins over the argument.
    """
    spec = spec if isinstance(spec, PolicySpec) else PolicySpec.parse(spec)
    make = pkgutil.resolve_name(f"{__package__}.{POLICIES[spec.name]}")
    with naming(spec.name):
        return make(**{"seed": seed, "game": typed_game(game), **spec.options})


def _read_name(name: str, text: str, is_labelled: bool) -> str:
    if re.fullmatch(r"(?a:\w+\.)+(?!safetensors$)[a-zA-Z_]\w*|.*\.py", name):
        factory = text[text.rindex(name) :].strip()
        factory = f"{factory}:NAME" if factory.endswith(".py") else factory
        raise InputError(
            f"{short_repr(text)} is not a policy; for a function or class of your own, "
            f"write py:factory={factory}"
        )
    is_option = is_labelled and not difflib.get_close_matches(name.lower(), POLICIES)
    if is_option or set(name) & set("(./\\"):  # options without their colon, or a bare checkpoint
        raise InputError(
            f"{short_repr(text)} is not a policy; write name:key=value, as in "
            "mcts:simulations=800 or az:checkpoint=runs/mine"
        )
    return choose("policy", name, POLICIES)


def _read_options(rest: str, name: str, text: str) -> dict[str, str]:
    options: dict[str, str] = {}
    while rest := rest.strip():
        match = _OPTION.match(rest)
        if not match or not match[1].strip():
            raise InputError(
                f"cannot read {short_repr(rest)} in policy {short_repr(text)}: write options as "
                "key=value,key=value, with quotes around a value that holds a comma"
            )
        key = match[1].strip().replace("-", "_")
        if name != "py":  # the options of a user's own factory keep their letter case
            key = key.lower()
        if key in options:
            raise InputError(
                f"option {short_repr(key)} is given twice in policy {short_repr(text)}"
            )
        options[key] = match[2] or match[3] or (match[4] or "").strip()
        rest = rest[match.end() :]
    return options
