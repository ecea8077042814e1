"""The curves of one iteration of PPO."""

import time

import torch
from torch import Tensor, nn

from trainers.core.dashboard import Entries
from trainers.core.learner import log_policy
from trainers.ppo.loss import Batch, log_ratios
from trainers.ppo.rollout import Rollout, answer


class Report:
    def __init__(self) -> None:
        self._started = time.perf_counter()
        self.games = self._draws = self._moves = self._plies = 0  # plies: of the games that ended
        self._neg_log_prob = 0.0
        self._clipped: list[float] = []
        self._approx_kl = 0.0
        self._returns: list[Tensor] = []
        self._advantages: list[Tensor] = []

    def add_rollout(self, rollout: Rollout) -> None:
        self.games += int(rollout.ended.sum())
        self._plies += int(rollout.plies[rollout.ended].sum())
        self._draws += int((rollout.ended & (rollout.rewards == 0)).sum())
        self._moves += rollout.ended.numel()
        self._neg_log_prob -= float(rollout.log_probabilities.sum())

    @torch.no_grad()
    def add_batch(self, module: nn.Module, batch: Batch) -> None:
        """Before the step on it. This asks the module itself, so that it works with any loss."""
        logs = log_ratios(
            log_policy(answer(module, batch.observations, batch.masks)[0], batch.masks), batch
        )
        self._approx_kl = float((logs.expm1() - logs).mean())
        self._clipped.append(float((logs.expm1().abs() > batch.config.learner.clip).float().mean()))
        self._returns.append(batch.returns)
        self._advantages.append(batch.advantages)

    def entries(self) -> Entries:
        seconds = time.perf_counter() - self._started
        entries = {
            "selfplay/games_per_second": self.games / seconds,
            "selfplay/moves_per_second": self._moves / seconds,
            "train/entropy": self._neg_log_prob / self._moves,
        }
        if self.games:
            entries["selfplay/game_length"] = self._plies / self.games
            entries["selfplay/draws"] = self._draws / self.games
        if self._clipped:
            entries["train/approx_kl"] = self._approx_kl
            entries["train/clip_fraction"] = sum(self._clipped) / len(self._clipped)
            errors, returns = (  # a return less its value is the advantage
                float(torch.cat(parts).var(correction=0))
                for parts in (self._advantages, self._returns)
            )
            if returns:
                entries["train/explained_variance"] = 1 - errors / returns
        return entries
