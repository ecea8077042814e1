"""The PettingZoo environment of aviary."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from uttt_env.companions.aviary.observation import HIGHEST
from uttt_env.companions.aviary.rules import payoffs
from uttt_env.companions.aviary.state import Aviary
from uttt_env.errors import InputError
from uttt_env.games.aec import GameEnv
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import check_seed


class raw_env(GameEnv):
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
        **GameEnv.metadata,
        "name": "aviary_v0",
        "render_modes": ["ansi", "human"],
    }

    def __init__(
        self, num_players: int = 2, illegal: str = "forfeit", render_mode: str | None = None
    ) -> None:
        start = Aviary(num_players=num_players)
        super().__init__(start, start.num_players, illegal, render_mode, HIGHEST)
        self.state_space = spaces.Box(0, np.tile(HIGHEST, (start.num_players, 1)), dtype=np.int8)
        self._rng = np.random.default_rng()

    def state(self) -> Array:
        """Every player's observation, for a critic that may see all hands."""
        return np.array([self.observe(agent)["observation"] for agent in self.possible_agents])

    def _first_position(self, seed: int | None, options: dict[str, Any] | None) -> Aviary:
        if seed is not None:
            self._rng = np.random.default_rng(check_seed(seed))
        if (given := (options or {}).get("position")) is None:
            return self._start.dealt(self._rng.integers(2**63))
        text = given.notation() if isinstance(given, Aviary) else given
        position = Aviary.from_notation(text, num_players=self.max_num_agents)
        if position.is_over:
            raise InputError("a game cannot start from a position that is already over")
        return position

    def _payoffs(self, is_forfeit: bool) -> Sequence[float]:
        others = set(range(self.max_num_agents)) - {self.position.to_move}
        return payoffs(others if is_forfeit else set(self.position.winners), self.max_num_agents)


def env(num_players: int = 2, illegal: str = "forfeit", render_mode: str | None = None) -> AECEnv:
    """Make the environment that `raw_env` describes. Whoever forfeits is the only loser."""
    return OrderEnforcingWrapper(raw_env(num_players, illegal, render_mode))
