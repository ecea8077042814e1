"""From a policy's spelling to the policy, and to the name that it goes by."""

from typing import Any

from algorithms.policies.computers import build, make_computer
from algorithms.policies.human import HumanPolicy
from algorithms.policies.spec import PolicySpec


def make_policy(spec: str | PolicySpec, seed: int | None = None, game: str = "uttt") -> Any:
    """Make a policy from its spelling, such as `mcts:simulations=800`.

    A `seed=` among the options wins over the argument.
    """
    parsed = spec if isinstance(spec, PolicySpec) else PolicySpec.parse(spec)
    if parsed.name == "human":
        return build(HumanPolicy, parsed, seed, game)
    return make_computer(parsed, seed, game)


def make_analyst(spec: str, seed: int | None = None, game: str = "uttt") -> Any:
    """The same, to study positions with: `az` has no contempt, unless the spelling sets some."""
    return make_policy(PolicySpec.parse(spec).for_study(), seed, game)


def label_of(spec: str) -> str:
    """What tables, figures and records call a policy: its `LABEL=`, or else its whole spelling."""
    return PolicySpec.parse(spec).label or spec.strip()
