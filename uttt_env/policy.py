"""What a policy is: any callable from observation to action, and optionally more."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.games.state import BoardState, GameState, as_action
from uttt_env.kernels.compiler import Array

AnyPolicy: TypeAlias = Callable[[Any], Any]
Situation: TypeAlias = GameState | Mapping[str, Any] | Array  # a state or an observation


@dataclass(frozen=True, eq=False)
class Analysis:
    """What a policy thinks of a position."""

    action: int  # its choice
    value: float | None  # -1..1 for the mover; None if it has no opinion
    probabilities: Array = field(repr=False)  # one entry an action
    line: tuple[int, ...] = ()  # the play it expects, starting with `action`
    nodes: int = 0  # the work done: simulations, or positions searched


class Policy(ABC):
    """A player of one game. A subclass needs only `analyze`."""

    game: str = "uttt"

    def __call__(self, observation: Situation) -> int:
        """Choose an action, given an observation or a state."""
        return self.analyze(observation).action

    @abstractmethod
    def analyze(self, state: Situation) -> Analysis:
        """Think about a position, without changing what the policy later plays."""

    def reset(self, seed: int | None = None) -> None:  # noqa: B027
        """Start a new game. With a seed, the game does not depend on any before it."""

    def close(self) -> None:  # noqa: B027
        """Release threads and processes."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def playable_state(situation: Situation, game: str) -> BoardState:
    """The unfinished position of a board game that a state or an observation shows."""
    kind = board_class(game)
    if not isinstance(situation, GameState):
        situation = kind.from_observation(situation)
    if not isinstance(situation, kind):
        raise InputError(f"this policy plays {game}, but was given a position of {situation.game}")
    if situation.is_over:
        raise InputError("the game is over, so there is no move to choose")
    return situation


def ask(policy: AnyPolicy, state: GameState) -> int:
    """Any policy's action. Only a `Policy` is shown the state, and only if nothing is hidden."""
    sees_state = isinstance(policy, Policy) and isinstance(state, BoardState)
    return as_action(policy(state if sees_state else state.observe()))


def reset_policy(policy: AnyPolicy, seed: int | None) -> None:
    if reset := getattr(policy, "reset", None):
        reset(seed)


def close_policies(policies: Sequence[AnyPolicy]) -> None:
    for policy in policies:
        if close := getattr(policy, "close", None):
            close()
