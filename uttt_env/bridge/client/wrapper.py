"""Watching an experiment live."""

import warnings
from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils import BaseWrapper

from uttt_env.bridge.client.mirror import Mirror
from uttt_env.bridge.client.seats import TIMEOUT
from uttt_env.bridge.protocol import DEFAULT_URL
from uttt_env.envs.aec import raw_env
from uttt_env.errors import InputError


class ReplayWrapper(BaseWrapper):
    """Takes both seats at the backend at `url`, and plays each step of `env` there too.

    A step returns once the backend has confirmed it, and at least `pace` seconds after the one
    before. If the backend's position then differs from the env's, the step raises RuntimeError
    and names the difference. If only their rules end the game differently, it warns. Either way
    the env has made its move, and mirroring resumes at the next `reset`.
    """

    def __init__(
        self, env: AECEnv, url: str = DEFAULT_URL, *, pace: float = 0.0, timeout: float = TIMEOUT
    ) -> None:
        if not isinstance(getattr(env, "unwrapped", None), raw_env):
            raise InputError("ReplayWrapper needs the env that uttt_env.env() makes")
        super().__init__(env)
        self._mirror = Mirror(url, pace, timeout)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        super().reset(seed, options)
        self._mirror.begin(self.unwrapped.position)

    def step(self, action: Any) -> None:
        before = self.unwrapped.position
        super().step(action)
        has_moved = self.unwrapped.position != before
        if has_moved and (remark := self._mirror.play(self.unwrapped.last_action)):
            warnings.warn(remark, stacklevel=2)

    def close(self) -> None:
        self._mirror.close()
        super().close()
