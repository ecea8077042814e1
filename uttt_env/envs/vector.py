"""`UTTT-v0` behind `gymnasium.make_vec`: many games, stepped together in compiled code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from uttt_env.envs.episodes import Episodes, StartPositions
from uttt_env.envs.opponents import Opponent, Weights
from uttt_env.errors import InputError, choose, short_repr
from uttt_env.games.aec import observation_space, warn_of_unknown
from uttt_env.games.state import Observation
from uttt_env.games.states import as_actions
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import check_seed
from uttt_env.ultimate.state import State

MAX_ENVS = 1 << 18
_RENDER_MODES = ["ansi", "rgb_array"]
_NO_LIMIT = 2**62
_READ_ONLY = ("position", "opponent", "seat", "rules", "illegal", "start_positions")


class NativeVectorEnv(VectorEnv[Any, Any, Any]):
    """Gives what `num_envs` of `SingleEnv` would, seed for seed, and takes the same arguments.

    An opponent with the attribute `batched = True` is called once a step, with the stacked
    observations of all the games that wait for it.
    """

    metadata = {  # noqa: RUF012
        "render_modes": _RENDER_MODES,
        "render_fps": 2,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        opponent: Opponent = "random",
        seat: int | str = "random",
        rules: str = "standard",
        illegal: str = "forfeit",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        opponent_weights: Weights = None,
        start_positions: StartPositions = None,
    ) -> None:
        if not isinstance(num_envs, int | np.integer) or not 1 <= num_envs <= MAX_ENVS:
            raise InputError(f"num_envs is from 1 to {MAX_ENVS:,}, not {short_repr(num_envs)}")
        self.num_envs = int(num_envs)
        self._episodes = Episodes(
            self.num_envs, opponent, seat, rules, illegal, opponent_weights, start_positions
        )
        self._step_limit = _step_limit(max_episode_steps)
        self._steps = np.zeros(self.num_envs, np.int64)  # [game]: since its reset
        self._attributes: dict[str, tuple[Any, ...]] = {}  # from `set_attr`
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.render_mode = render_mode and choose("render mode", render_mode, _RENDER_MODES)
        self.single_observation_space = observation_space(State)
        self.single_action_space = Discrete(State.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def set_opponent(self, opponent: Opponent, weights: Weights = None) -> None:
        """Play against another policy or pool, in each game from its next episode on."""
        self._episodes.opponents.replace(opponent, weights)

    def set_start_positions(self, positions: StartPositions) -> None:
        """Begin at other positions, or with `None` at the empty board, from the next episode on."""
        self._episodes.set_starts(positions)

    def action_masks(self) -> Array:
        """bool (num_envs, 81): the legal actions."""
        return self._episodes.observe(self._episodes.all)["action_mask"].view(bool)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """Game `n` gets the seed `seed + n`. `options["reset_mask"]` picks the games to reset."""
        warn_of_unknown(options, "position", "seat", "reset_mask")
        episodes = self._episodes
        rows = self._rows_in((options or {}).get("reset_mask"))
        if seed is not None:
            seeds = self._seeds(seed)
            super().reset(seed=seeds[0])
            episodes.seed({row: each for row in rows if (each := seeds[row]) is not None})
        episodes.restart(rows, options)
        self._steps[rows] = 0
        return episodes.observe(episodes.all), self._infos(rows)

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        episodes, actions = self._episodes, as_actions(actions, self.num_envs)
        had_ended, infos = episodes.ended | (self._steps >= self._step_limit), {}
        playing, restarting = episodes.all[~had_ended], episodes.all[had_ended]
        if self.autoreset_mode is AutoresetMode.DISABLED and len(restarting):
            raise ResetNeeded(f"game {restarting[0]} is not going on: reset it before step()")
        rewards = episodes.step(playing, actions[playing])
        self._steps += 1
        terminated = episodes.ended & ~had_ended
        truncated = (self._steps >= self._step_limit) & ~had_ended

        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            restarting = episodes.all[terminated | truncated]
            infos = self._final_infos(terminated | truncated) if len(restarting) else {}
        if len(restarting):
            episodes.restart(restarting)
            self._steps[restarting] = 0
        infos |= self._infos(slice(None))
        return episodes.observe(episodes.all), rewards, terminated, truncated, infos

    def render(self) -> tuple[Any, ...]:
        return tuple(map(self._episodes.render, range(self.num_envs), self.call("render_mode")))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, the member `name` of its single env; called, if it is a method."""
        if name in self._attributes:
            values = self._attributes[name]
            return tuple(each(*args, **kwargs) if callable(each) else each for each in values)
        match name:
            case "position":
                return tuple(map(self._episodes.state, range(self.num_envs)))
            case "action_masks" | "render":
                return tuple(getattr(self, name)(*args, **kwargs))
            case "set_opponent" | "set_start_positions":
                getattr(self, name)(*args, **kwargs)
                return (None,) * self.num_envs
            case "observation_space" | "action_space":
                return (getattr(self, f"single_{name}"),) * self.num_envs
            case "render_mode" | "metadata" | "spec":
                return (getattr(self, name),) * self.num_envs
        raise AttributeError(f"the games of the native vector env have no {short_repr(name)}")

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each game one of a list or tuple of `values`, or all of them any other value."""
        if name in _READ_ONLY:
            advice = (
                "use set_opponent(), set_start_positions(), the options of reset(), or a new env"
            )
            raise AttributeError(f"{name} cannot be set as an attribute; {advice}")
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(f"give one value or {self.num_envs} of them, not {len(each)}")
        self._attributes[name] = tuple(each)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_episodes"):  # Gymnasium 1.2 also closes an env whose making failed
            self._episodes.opponents.close()

    def _infos(self, rows: Array | slice) -> dict[str, Any]:
        """The `info` of some games, in Gymnasium's form: a key's mask says which games have it."""
        has_key = np.zeros(self.num_envs, bool)
        has_key[rows] = self._episodes.is_from_list[rows]
        if not has_key.any():
            return {}
        return {"opponent": self._episodes.members * has_key, "_opponent": has_key}

    def _final_infos(self, ended: Array) -> dict[str, Any]:
        last = self._episodes.observe(self._episodes.all[ended])
        observations = np.empty(self.num_envs, object)  # all None
        observations[ended] = [
            {"observation": planes, "action_mask": mask}
            for planes, mask in zip(last["observation"], last["action_mask"], strict=True)
        ]
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._infos(ended),
            "_final_info": ended.copy(),
        }

    def _rows_in(self, mask: Any) -> Array:
        if mask is None:
            return self._episodes.all
        if np.shape(mask) != (self.num_envs,) or np.asarray(mask).dtype != bool:
            raise InputError(f"reset_mask is {self.num_envs} booleans, not {short_repr(mask)}")
        return np.flatnonzero(mask)

    def _seeds(self, seed: Any) -> Sequence[int | None]:
        if not np.ndim(seed):
            return range(check_seed(seed), check_seed(seed) + self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"give one seed or {self.num_envs} of them, not {len(seed)}")
        return [None if each is None else check_seed(each) for each in seed]


def _step_limit(steps: object) -> int:
    if steps in (None, -1):  # as for `gymnasium.make`
        return _NO_LIMIT
    if not isinstance(steps, int | np.integer) or steps < 1:
        raise InputError(f"max_episode_steps is a whole number from 1 up, not {short_repr(steps)}")
    return min(int(steps), _NO_LIMIT)


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """Gymnasium spells a mode as `SAME_STEP` and as `SameStep`."""
    if mode in [*AutoresetMode, *(known.value for known in AutoresetMode)]:
        return AutoresetMode(mode)
    names = [known.name.lower() for known in AutoresetMode]
    return AutoresetMode[choose("autoreset mode", mode, names).upper()]
