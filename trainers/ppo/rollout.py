"""Playing on the vector env, where the learner moves for both sides."""

from typing import NamedTuple

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.torch_io import policy_and_value
from trainers.core.learner import log_policy
from trainers.ppo.config import PPOConfig
from uttt_env import State
from uttt_env.kernels.compiler import Array

_IS_O = 7  # the observation's plane that says who is to move


class Rollout(NamedTuple):
    """Each is [move, game, ...], as the mover saw it."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    rewards: Tensor
    ended: Tensor
    is_own: Tensor  # whether the learner chose the move, and not an opponent from the pool


class SelfPlayEnvs:
    """Games that go on from rollout to rollout. In the first `pool.share` of them, an opponent
    plays one side: X in the even games, and O in the odd ones."""

    def __init__(self, config: PPOConfig, device: torch.device) -> None:
        count = config.selfplay.parallel_games
        self._moves, self._device = config.selfplay.moves, device
        self._envs = gymnasium.make_vec(
            "uttt_env:UTTT-v0",
            count,
            opponent=None,
            rules=config.rules[0],
            autoreset_mode="same_step",
        )
        self._seen, _ = self._envs.reset(seed=0)  # with no opponent, nothing is left to chance
        self._opponent_seats = torch.arange(count, device=device) % 2
        self._opponent_seats[round(config.pool.share * count) :] = -1

    @property
    def observations(self) -> Array:
        return self._seen["observation"]

    def go_on_from(self, observations: Array) -> None:
        """Set up the games that a stored run was in the middle of."""
        games = np.arange(self._envs.num_envs)
        for game, planes in zip(games, observations, strict=False):
            options = {"position": State.from_observation(planes), "reset_mask": games == game}
            self._seen, _ = self._envs.reset(options=options)

    @torch.no_grad()
    def play(self, module: nn.Module, opponent: nn.Module) -> tuple[Rollout, Tensor]:
        """One rollout, and the values of the positions that it stops at."""
        steps = []
        for _ in range(self._moves):
            observations, masks = self._tensors()
            logits, values = answer(module, observations)
            is_opponent = observations[:, 0, 0, _IS_O] == self._opponent_seats
            if is_opponent.any():
                logits = logits.index_put(
                    (is_opponent,), answer(opponent, observations[is_opponent])[0]
                )
            log_probs = log_policy(logits, masks)
            actions = sample(log_probs, masks)
            self._seen, rewards, ended, _, _ = self._envs.step(actions.cpu().numpy())
            chosen = log_probs.gather(1, actions[:, None])[:, 0]
            results = values.new_tensor(rewards), masks.new_tensor(ended)
            steps.append(
                Rollout(observations, masks, actions, chosen, values, *results, ~is_opponent)
            )
        rollout = Rollout(*map(torch.stack, zip(*steps, strict=True)))
        return rollout, answer(module, self._tensors()[0])[1]

    def _tensors(self) -> tuple[Tensor, Tensor]:
        planes, masks = self._seen["observation"], self._seen["action_mask"]
        return torch.tensor(planes, device=self._device), torch.tensor(
            masks != 0, device=self._device
        )


def advantages_of(rollout: Rollout, last_values: Tensor, gamma: float, gae_lambda: float) -> Tensor:
    """GAE (Schulman et al., 2016). The sides take turns, so the sign flips at each move."""
    advantages = torch.empty_like(rollout.values)
    next_value, next_advantage = last_values, torch.zeros_like(last_values)
    for move in reversed(range(len(advantages))):
        discount = -gamma * ~rollout.ended[move]
        error = rollout.rewards[move] + discount * next_value - rollout.values[move]
        advantages[move] = error + discount * gae_lambda * next_advantage
        next_value, next_advantage = rollout.values[move], advantages[move]
    return advantages


def answer(module: nn.Module, observations: Tensor) -> tuple[Tensor, Tensor]:
    """The logits and the values, in evaluation mode."""
    outputs = module.eval()(observations.float())
    return policy_and_value(outputs, len(observations), State.num_actions)


def sample(log_probs: Tensor, masks: Tensor) -> Tensor:
    """A legal move, even from a network that has diverged, which the learner then reports."""
    totals = log_probs.softmax(dim=1).nan_to_num(nan=1.0).mul_(masks).cumsum(dim=1)
    totals = totals.where(masks, -1)  # a GPU's running sum may creep up over the zeros
    thresholds = (1 - torch.rand_like(totals[:, :1])) * totals.amax(dim=1, keepdim=True)
    return (totals >= thresholds).byte().argmax(dim=1)
