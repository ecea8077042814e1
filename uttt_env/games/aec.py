"""What the PettingZoo environments of all games share."""

import sys
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from uttt_env.errors import InputError, RulesError, choose, unknown
from uttt_env.games.state import BoardState, Observation, as_action
from uttt_env.kernels.compiler import Array

RENDER_MODES = ["ansi", "human", "rgb_array"]


def observation_space(kind: Any, highest: Array | None = None) -> spaces.Dict:
    """`highest` has each number's limit, unless the observation is a board's planes of 0 and 1."""
    return spaces.Dict(
        observation=spaces.Box(
            0,
            np.ones(kind.observation_shape, np.int8) if highest is None else highest,
            dtype=np.int8,
        ),
        action_mask=spaces.Box(0, 1, (kind.num_actions,), np.int8),
    )


class GameEnv(AECEnv):
    """Any game as a turn-based environment. A subclass says how it starts and what it pays.

    It checks actions and the order of calls itself, since PettingZoo's wrappers for that would
    take ten times as long as the step.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "render_modes": RENDER_MODES,
        "is_parallelizable": False,
        "render_fps": 2,
    }

    def __init__(
        self,
        start: Any,
        players: int,
        illegal: str,
        render_mode: str | None,
        highest: Array | None = None,
    ) -> None:
        super().__init__()
        self.position = self._start = start
        self.last_action: int | None = None
        self.illegal = choose("value of illegal", illegal, ("forfeit", "raise"))
        modes = self.metadata["render_modes"]
        self.render_mode = render_mode and choose("render mode", render_mode, modes)

        self._player_of = {f"player_{player}": player for player in range(players)}
        self.possible_agents = agents = list(self._player_of)
        self.agents: list[str] = []
        self.observation_spaces = {agent: observation_space(start, highest) for agent in agents}
        self.action_spaces = {agent: spaces.Discrete(start.num_actions) for agent in agents}
        self._was_reset = self._has_ended = False

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, from `options["position"]` if given. Only a deal uses the seed."""
        warn_of_unknown(options, "position")
        self.position = self._first_position(seed, options)
        self.last_action = None
        self.agents = agents = self.possible_agents[:]
        self.agent_selection = agents[self.position.to_move]
        self.rewards: dict[str, float] = dict.fromkeys(agents, 0)
        self._cumulative_rewards = dict.fromkeys(agents, 0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in agents}
        self._was_reset, self._has_ended = True, False
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        if not self.agents:
            raise RuntimeError("no game is going on: call reset() before step()")
        if self._has_ended:
            self._was_dead_step(action)
            return
        if type(action) is not int:
            action = as_action(action)
        try:
            self.position = position = self.position.play(action)
        except InputError as error:
            if self.illegal == "raise" or isinstance(error, RulesError):
                raise
            warnings.warn(f"{self.agent_selection} forfeits: {error}", stacklevel=2)
            following = (self.position.to_move + 1) % len(self.agents)
            self.agent_selection = self.agents[following]
            self._end(is_forfeit=True)
            return
        self.last_action = action
        self.agent_selection = self.agents[position.to_move]
        if position.is_over:
            self._end(is_forfeit=False)
        if self.render_mode == "human":
            self.render()

    @abstractmethod
    def _first_position(self, seed: int | None, options: dict[str, Any] | None) -> Any: ...

    @abstractmethod
    def _payoffs(self, is_forfeit: bool) -> Sequence[float]:
        """By player, at the end. A forfeit is that of the player to move."""

    def _end(self, is_forfeit: bool) -> None:
        self._has_ended = True
        self.terminations = dict.fromkeys(self.agents, True)
        self.rewards = dict(zip(self.agents, self._payoffs(is_forfeit), strict=True))
        self._accumulate_rewards()

    def observe(self, agent: str) -> Observation:
        observation = self.position.observe(self._player_of[agent])
        if self._has_ended:  # after a forfeit, the position itself still has moves
            observation["action_mask"].fill(0)
        return observation

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise RuntimeError("no game is going on: call reset() before last()")
        return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        if not self._was_reset:
            raise RuntimeError("call reset() before agent_iter()")
        return iter(super().agent_iter(max_iter))

    def render(self) -> str | Array | None:
        return render(self.position, self.last_action, self.render_mode)

    def close(self) -> None:
        """There is nothing to release: `human` rendering prints to the terminal."""


class BoardEnv(GameEnv):
    """That of any `BoardState`, whose class is given, or named by a subclass."""

    state_class: ClassVar[type[BoardState]]

    def __init__(
        self,
        rules: str = "standard",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        kind: type[BoardState] | None = None,
    ) -> None:
        super().__init__((kind or self.state_class)(rules), 2, illegal, render_mode)
        self.state_space = observation_space(self.position)["observation"]
        if kind:
            name = f"{kind.game.partition('@')[0]}_v0"
            self.__dict__.update(metadata=self.metadata | {"name": name})

    def state(self) -> Array:
        """The whole game, as player 0 observes it."""
        return self.position.observe(0)["observation"]

    def _first_position(self, seed: int | None, options: dict[str, Any] | None) -> BoardState:
        return starting_position(self._start, options)

    def _payoffs(self, is_forfeit: bool) -> Sequence[float]:
        winner = 1 - self.position.to_move if is_forfeit else self.position.winner
        return (0, 0) if winner is None else (-1, 1) if winner else (1, -1)


def warn_of_unknown(options: dict[str, Any] | None, *known: str) -> None:
    """For the options of `reset`. It cannot raise, since the libraries' checkers make keys up."""
    for key in options or ():
        if key not in known:
            warnings.warn(f"reset() ignores the {unknown('option', key, known)}", stacklevel=3)


def starting_position(start: BoardState, options: dict[str, Any] | None) -> BoardState:
    """`options["position"]`, if there is one, and otherwise `start`."""
    given = options.get("position") if options else None
    return start if given is None else playable_start(given, start)


def playable_start(given: BoardState | str, start: BoardState) -> BoardState:
    """An unfinished position, from a state or its notation, under the rules of `start`."""
    text = given.notation() if isinstance(given, BoardState) else given
    position = start.from_notation(text, start.rules)
    if position.is_over:
        raise InputError("a game cannot start from a position that is already over")
    return position


def render(position: BoardState, last_action: int | None, mode: str | None) -> str | Array | None:
    if mode == "rgb_array":
        return position.render_image(last_action)
    if mode == "ansi":
        return position.render_text(last_action)
    if mode == "human":
        print(position.render_text(last_action, colour=sys.stdout.isatty()), end="\n\n")
    else:
        warnings.warn("render() does nothing unless the env has a render_mode", stacklevel=3)
    return None
