"""The PettingZoo environment of aviary."""

import warnings
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from uttt_env.companions.aviary.observation import HIGHEST
from uttt_env.companions.aviary.rules import payoffs
from uttt_env.companions.aviary.state import Aviary
from uttt_env.envs.aec import BoardEnv, render, warn_of_unknown
from uttt_env.errors import InputError, choose
from uttt_env.games.state import Observation, as_action
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import check_seed

_RENDER_MODES = ["ansi", "human"]


class raw_env(AECEnv):
    """Aviary for the agents `player_0`, `player_1` and so on.

    Each starts with 2 cards and 3 food, and has 10 turns and 5 slots. A turn is to take one food,
    or to play a card and pay its cost, or to draw. The same agent then acts again, to say which
    card. Most points wins.

    | | |
    |---|---|
    | Action | 180 play, 181 food, 182 draw; then a card, 0 to 179, or 183 for the deck's top one |
    | `action_mask` | int8 (184,); all zero for waiting agents, and after the end |
    | `observation` | int8 (1285,): the observer's hand, and all that lies face up |
    | Reward | At the end the winners share +1 and the others -1; 0 if all are tied |
    """

    metadata: ClassVar[dict[str, Any]] = {
        **BoardEnv.metadata,
        "name": "aviary_v0",
        "render_modes": _RENDER_MODES,
    }

    def __init__(
        self, num_players: int = 2, illegal: str = "forfeit", render_mode: str | None = None
    ) -> None:
        super().__init__()
        self.position: Any = Aviary(num_players=num_players)
        self.illegal = choose("value of illegal", illegal, ("forfeit", "raise"))
        self.render_mode = render_mode and choose("render mode", render_mode, _RENDER_MODES)
        self.possible_agents = agents = [f"player_{n}" for n in range(self.position.num_players)]
        self.observation_spaces = {agent: _observation_space() for agent in agents}
        self.action_spaces = {agent: spaces.Discrete(Aviary.num_actions) for agent in agents}
        self.state_space = spaces.Box(0, np.tile(HIGHEST, (len(agents), 1)), dtype=np.int8)
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a game, or start from `options["position"]`."""
        warn_of_unknown(options, "position")
        if seed is not None:
            self._rng = np.random.default_rng(check_seed(seed))
        self.position = self._starting_position((options or {}).get("position"))
        self.agents = self.possible_agents[:]
        self.agent_selection = self.agents[self.position.to_move]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._has_ended = False
        if self.render_mode == "human":
            self.render()

    def _starting_position(self, given: Any) -> Aviary:
        if given is None:
            return self.position.dealt(self._rng.integers(2**63))
        text = given.notation() if isinstance(given, Aviary) else given
        position = Aviary.from_notation(text, num_players=self.max_num_agents)
        if position.is_over:
            raise InputError("a game cannot start from a position that is already over")
        return position

    def step(self, action: Any) -> None:
        if self._has_ended:
            self._was_dead_step(action)
            return
        action = as_action(action)
        try:
            self.position = self.position.play(action)
        except InputError as error:
            if self.illegal == "raise":
                raise
            warnings.warn(f"{self.agent_selection} forfeits: {error}", stacklevel=2)
            self._end(set(range(self.max_num_agents)) - {self.position.to_move})
            return
        self.agent_selection = self.agents[self.position.to_move]
        if self.position.is_over:
            self._end(set(self.position.winners))
        if self.render_mode == "human":
            self.render()

    def _end(self, winners: set[int]) -> None:
        self._has_ended = True
        self.terminations = dict.fromkeys(self.agents, True)
        self.rewards = dict(zip(self.agents, payoffs(winners, len(self.agents)), strict=True))
        self._accumulate_rewards()

    def observe(self, agent: str) -> Observation:
        observation = self.position.observe(self.possible_agents.index(agent))
        if self._has_ended:
            observation["action_mask"].fill(0)
        return observation

    def state(self) -> Array:
        """Every player's observation, for a critic that may see all hands."""
        return np.array([self.observe(agent)["observation"] for agent in self.possible_agents])

    def render(self) -> str | Array | None:
        return render(self.position, None, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""


def _observation_space() -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(0, HIGHEST, dtype=np.int8),
        action_mask=spaces.Box(0, 1, (Aviary.num_actions,), np.int8),
    )


def env(num_players: int = 2, illegal: str = "forfeit", render_mode: str | None = None) -> AECEnv:
    """Make the environment that `raw_env` describes. Whoever forfeits is the only loser."""
    return OrderEnforcingWrapper(raw_env(num_players, illegal, render_mode))
