"""What a policy is: any callable from observation to action, and optionally more."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np

from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.games.state import BoardState, GameState, as_action
from uttt_env.games.states import States, as_actions, stacked_observations
from uttt_env.kernels.compiler import Array

AnyPolicy: TypeAlias = Callable[[Any], Any]
StateOrObservation: TypeAlias = GameState | Mapping[str, Any] | Array  # a state or an observation

_ROUNDING = 0.01  # as much as half precision may be off


@dataclass(frozen=True, eq=False)
class Analysis:
    """What a policy thinks of a position."""

    action: int  # its choice
    value: float | None  # -1..1 for the mover; None if it has no opinion
    probabilities: Array = field(repr=False)  # one entry an action
    line: tuple[int, ...] = ()  # the play it expects, starting with `action`
    nodes: int = 0  # the work done: simulations, or positions searched
    # One entry an action, like `value`; NaN for a move that is illegal or was not looked at.
    action_values: Array | None = field(default=None, repr=False)

    @classmethod
    def of_move(cls, action: int, state: GameState) -> Self:
        """All that is known of a move that came without an analysis."""
        return cls(action, None, np.eye(1, state.num_actions, action)[0], (action,))


class Policy(ABC):
    """A player of one game. A subclass needs only `analyze`."""

    game: str = "uttt"

    def __call__(self, observation: StateOrObservation) -> int:
        """Choose an action, given an observation or a state."""
        return self.analyze(observation).action

    @abstractmethod
    def analyze(self, state: StateOrObservation) -> Analysis:
        """Think about a position, without changing what the policy later plays."""

    def reset(self, seed: int | None = None) -> None:  # noqa: B027
        """Start a new game. With a seed, the game does not depend on any before it."""

    def close(self) -> None:  # noqa: B027
        """Release threads and processes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def playable_state(given: StateOrObservation, game: str) -> BoardState:
    """The unfinished position of a board game that a state or an observation shows."""
    kind = board_class(game)
    state = given if isinstance(given, GameState) else kind.from_observation(given)
    if not isinstance(state, kind):
        raise InputError(f"this policy plays {game}, but was given a position of {state.game}")
    if state.is_over:
        raise InputError("the game is over, so there is no move to choose")
    if isinstance(given, Mapping):
        seen = state.observe()
        if not np.array_equal(given["observation"], seen["observation"]):
            seen = state.observe(1 - state.to_move)
        check_mask(given, seen["action_mask"].nonzero()[0].tolist(), state.num_actions)
    return state


def masked_actions(mask: Any, num_actions: int) -> list[int]:
    """The actions that one position's `action_mask` allows."""
    flags = np.asarray(mask)
    if flags.shape != (num_actions,) or flags.dtype.kind not in "biuf":
        raise InputError(
            f"an action_mask of this game holds {num_actions} numbers, for one position, not "
            f"{flags.dtype} of shape {flags.shape}"
        )
    return flags.nonzero()[0].tolist()


def check_mask(given: StateOrObservation, legal: list[int], num_actions: int) -> None:
    """For a policy that plays by the rules alone: refuse a mask that says something else."""
    mask = given.get("action_mask") if isinstance(given, Mapping) else None
    if mask is not None and masked_actions(mask, num_actions) != legal:
        raise InputError(
            "the action_mask is not that of the observation, and this policy cannot keep to it"
        )


def is_batched(policy: object) -> bool:
    """Whether a policy takes many observations, stacked, and returns an action for each."""
    return bool(getattr(policy, "batched", False))


def ask(policy: AnyPolicy, state: GameState) -> int:
    """Any policy's action. Only a `Policy` is shown the state, and only if nothing is hidden."""
    if is_batched(policy):
        return ask_each(policy, [state])[0]
    takes_states = isinstance(policy, Policy) or getattr(policy, "takes_states", False)
    sees_state = takes_states and isinstance(state, BoardState)
    return as_action(policy(state if sees_state else state.observe()))


def ask_each(policy: AnyPolicy, states: Sequence[Any]) -> list[int]:
    """Its action in each position: in one call, if it is batched."""
    if not is_batched(policy):
        return [ask(policy, state) for state in states]
    sees_states = getattr(policy, "takes_states", False)
    shown = States.of(states) if sees_states else stacked_observations(states)
    return as_actions(policy(shown), len(states)).tolist()


def analysis_of(policy: Any, state: GameState) -> Analysis:
    """What any object's `analyze` says, checked, with its probabilities spread over legal moves."""
    given = policy.analyze(state)
    action, value = as_action(given.action), given.value
    probabilities = np.asarray(given.probabilities, float)
    state.play(action)
    if value is not None and not abs(value := float(value)) <= 1 + _ROUNDING:
        raise InputError(f"its analysis needs a value from -1 to 1, or None, not {value:g}")
    if probabilities.shape != (state.num_actions,):
        raise InputError(f"its analysis needs {state.num_actions} probabilities")
    if not (np.isfinite(probabilities) & (probabilities >= 0)).all():
        raise InputError("its analysis needs probabilities that are finite and not negative")
    legal = probabilities * state.observe()["action_mask"]
    shares = legal / legal.sum() if legal.any() else Analysis.of_move(action, state).probabilities
    return Analysis(action, value, shares)


def reset_policy(policy: AnyPolicy, seed: int | None) -> None:
    if reset := getattr(policy, "reset", None):
        reset(seed)


def close_policies(policies: Sequence[AnyPolicy]) -> None:
    for policy in policies:
        if close := getattr(policy, "close", None):
            close()
