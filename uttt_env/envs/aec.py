"""The PettingZoo environment."""

import sys
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from uttt_env.errors import InputError, choose, unknown
from uttt_env.games.state import BoardState, Observation, as_action
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.state import State

AGENTS = ("player_0", "player_1")
RENDER_MODES = ["ansi", "human", "rgb_array"]
_PLAYER_OF = {agent: player for player, agent in enumerate(AGENTS)}


def observation_space(kind: type[BoardState]) -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(0, 1, kind.observation_shape, np.int8),
        action_mask=spaces.Box(0, 1, (kind.num_actions,), np.int8),
    )


class BoardEnv(AECEnv):
    """Any `BoardState` as a turn-based environment.

    It checks actions and the order of calls itself, since PettingZoo's wrappers for that would
    take ten times as long as the step.
    """

    state_class: ClassVar[type[BoardState]]
    metadata: ClassVar[dict[str, Any]] = {
        "render_modes": RENDER_MODES,
        "is_parallelizable": False,
        "render_fps": 2,
    }

    def __init__(
        self, rules: str = "standard", illegal: str = "forfeit", render_mode: str | None = None
    ) -> None:
        super().__init__()
        kind = self.state_class
        self.position = self._start = kind(rules)
        self.last_action: int | None = None
        self.illegal = choose("value of illegal", illegal, ("forfeit", "raise"))
        self.render_mode = render_mode and choose("render mode", render_mode, RENDER_MODES)
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.observation_spaces = {agent: observation_space(kind) for agent in AGENTS}
        self.action_spaces = {agent: spaces.Discrete(kind.num_actions) for agent in AGENTS}
        self.state_space = observation_space(kind)["observation"]
        self._was_reset = self._has_ended = False

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, from `options["position"]` if given. The game itself has no chance."""
        warn_of_unknown(options, "position")
        self.position = starting_position(self._start, options)
        self.last_action = None
        self.agents = list(AGENTS)
        self.agent_selection = AGENTS[self.position.to_move]
        self.rewards = dict.fromkeys(AGENTS, 0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in AGENTS}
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
            if self.illegal == "raise":
                raise
            warnings.warn(f"{self.agent_selection} forfeits: {error}", stacklevel=2)
            self._end(winner=1 - self.position.to_move)
            return
        self.last_action = action
        self.agent_selection = AGENTS[position.to_move]
        if position.is_over:
            self._end(position.winner)
        if self.render_mode == "human":
            self.render()

    def _end(self, winner: int | None) -> None:
        self._has_ended = True
        self.terminations = dict.fromkeys(AGENTS, True)
        if winner is not None:
            self.rewards = {agent: 1 if agent == AGENTS[winner] else -1 for agent in AGENTS}
            self._accumulate_rewards()

    def observe(self, agent: str) -> Observation:
        observation = self.position.observe(_PLAYER_OF[agent])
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

    def state(self) -> Array:
        """The whole game, as player 0 observes it."""
        return self.position.observe(0)["observation"]

    def render(self) -> str | Array | None:
        return render(self.position, self.last_action, self.render_mode)

    def close(self) -> None:
        """There is nothing to release: `human` rendering prints to the terminal."""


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


class raw_env(BoardEnv):
    """Ultimate Tic-Tac-Toe for the agents `player_0` (X) and `player_1` (O).

    | | |
    |---|---|
    | Action | `9 * row + col`, in `Discrete(81)` |
    | `action_mask` | int8 (81,); all zero for the waiting agent, and after the end |
    | `observation` | int8 (9, 9, 10), indexed [row, col, plane] |
    | Reward | +1 for a win and -1 for a loss or forfeit, at the end; otherwise 0 |

    | Plane | Set on |
    |---|---|
    | 0, 1 | The observer's marks; the other player's |
    | 2, 3, 4 | Boards won by the observer; won by the other player; drawn |
    | 5 | The board that must be played; nowhere on a free move |
    | 6, 7 | Every cell, if the observer is to move; if the observer is O |
    | 8, 9 | Every cell, under `backend` rules; under `most_boards` |
    """

    state_class = State
    metadata: ClassVar[dict[str, Any]] = {**BoardEnv.metadata, "name": "ultimate_tictactoe_v0"}
    position: State


def env(
    rules: str = "standard", illegal: str = "forfeit", render_mode: str | None = None
) -> raw_env:
    """Make the environment that `raw_env` describes.

    `rules` is `standard`, `backend` or `most_boards`. An illegal action loses the game with a
    warning, or with `illegal="raise"` raises ValueError and leaves the game as it was. What is no
    integer, such as `40.0` or None, always raises.
    """
    return raw_env(rules, illegal, render_mode)
