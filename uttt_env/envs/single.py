"""`UTTT-v0`: the Gymnasium environment, for one learner."""

from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded

from uttt_env.envs.episodes import Episodes, StartPositions
from uttt_env.envs.opponents import Opponent, Weights
from uttt_env.errors import choose
from uttt_env.games.aec import RENDER_MODES, observation_space, warn_of_unknown
from uttt_env.games.state import Observation, as_action
from uttt_env.games.states import as_actions
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import check_seed
from uttt_env.ultimate.state import State


class SingleEnv(gymnasium.Env[Any, Any]):
    """One step is the learner's move and the opponent's reply.

    Observations and actions are those of `uttt_env.raw_env`. The reward is +1, -1 or 0, at the end.

    | Argument | |
    |---|---|
    | `opponent` | `"random"`, a policy, or a list from which each episode draws one |
    | | `None`: the caller plays both sides, and a reward is for the side that just moved |
    | `seat` | 0 (X), 1 (O) or `"random"` |
    | `illegal` | `"forfeit"` or `"raise"` |
    | `opponent_weights` | How often each of a list of opponents is drawn |
    | `start_positions` | A list from which each episode draws one, or `sampler(rng)` |

    `reset` takes the options `position` and `seat`. With a list of opponents, `info["opponent"]`
    is the index of the episode's.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        opponent: Opponent = "random",
        seat: int | str = "random",
        rules: str = "standard",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        opponent_weights: Weights = None,
        start_positions: StartPositions = None,
    ) -> None:
        self._episodes = Episodes(
            1, opponent, seat, rules, illegal, opponent_weights, start_positions
        )
        self.render_mode = render_mode and choose("render mode", render_mode, RENDER_MODES)
        self.observation_space = observation_space(State)
        self.action_space = gymnasium.spaces.Discrete(State.num_actions)

    @property
    def position(self) -> State:
        return self._episodes.state(0)

    def set_opponent(self, opponent: Opponent, weights: Weights = None) -> None:
        """Play against another policy or pool, from the next episode on."""
        self._episodes.opponents.replace(opponent, weights)

    def set_start_positions(self, positions: StartPositions) -> None:
        """Begin at other positions, or with `None` at the empty board, from the next episode on."""
        self._episodes.set_starts(positions)

    def action_masks(self) -> Array:
        """bool (81,): the legal actions."""
        return self._observe()["action_mask"].view(bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        warn_of_unknown(options, "position", "seat")
        if seed is not None:
            super().reset(seed=check_seed(seed))
            self._episodes.seed({0: seed})
        self._episodes.restart(self._episodes.all, options)
        return self._show(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        episodes = self._episodes
        if episodes.ended[0]:
            raise ResetNeeded("no game is going on: call reset() before step()")
        rewards = episodes.step(episodes.all, as_actions([as_action(action)], 1))
        return self._show(), float(rewards[0]), bool(episodes.ended[0]), False, self._info()

    def render(self) -> Any:
        return self._episodes.render(0, self.render_mode)

    def _info(self) -> dict[str, Any]:
        episodes = self._episodes
        return {"opponent": int(episodes.members[0])} if episodes.is_from_list[0] else {}

    def _observe(self) -> Observation:
        return {key: rows[0] for key, rows in self._episodes.observe(self._episodes.all).items()}

    def _show(self) -> Observation:
        if self.render_mode == "human":
            self.render()
        return self._observe()
