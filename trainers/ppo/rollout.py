"""Playing many games side by side, in which the learner moves for both sides."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from algorithms.networks.torch_io import policy_and_value
from trainers.core.learner import log_policy
from trainers.ppo.config import PPOConfig
from uttt_env.games.states import States
from uttt_env.kernels.compiler import Array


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
    plies: Tensor  # of the game, with this move


class SelfPlayGames:
    """Games that go on from rollout to rollout. In the first `pool.share` of them, an opponent
    plays one side: X in the even games, and O in the odd ones."""

    def __init__(self, config: PPOConfig, device: torch.device) -> None:
        count = config.selfplay.parallel_games
        self._moves, self._device = config.selfplay.moves, device
        self._starts = self._states = States.start(count, config.game, config.rules[0])
        self._plies = np.zeros(count, np.int64)
        self._opponent_seats = torch.arange(count, device=device) % 2
        self._opponent_seats[round(config.pool.share * count) :] = -1

    def stored(self) -> dict[str, Array]:
        """The games under way. Their positions are text, which is checked as it is read."""
        text = "\n".join(state.notation() for state in self._states)
        return {"positions": np.frombuffer(text.encode(), np.uint8), "plies": self._plies}

    def go_on_from(self, stored: Mapping[str, Array]) -> None:
        """Set up the games that a stored run was in the middle of."""
        start, lines = self._starts[0], stored["positions"].tobytes().decode().splitlines()
        states = [start.from_notation(line, start.rules) for line in lines[: len(self._starts)]]
        kept = States.of(start if state.is_over else state for state in states)
        self._states = States.concatenate([kept, self._starts[len(kept) :]])
        self._plies[: len(kept)] = stored["plies"][: len(kept)]

    @torch.no_grad()
    def play(self, module: nn.Module, opponent: nn.Module) -> tuple[Rollout, Tensor]:
        """One rollout, and the values of the positions that it stops at."""
        steps = []
        for _ in range(self._moves):
            observations, masks, movers = self._tensors(
                self._states.observations(), self._states.masks(), self._states.to_move
            )
            logits, values = answer(module, observations, masks)
            is_opponent = movers == self._opponent_seats
            if is_opponent.any():
                theirs, _ = answer(opponent, observations[is_opponent], masks)
                logits = logits.index_put((is_opponent,), theirs)
            log_probs = log_policy(logits, masks)
            actions = sample(log_probs, masks)
            rewards, ended, plies = self._tensors(*self._step(actions.cpu().numpy()))
            chosen = log_probs.gather(1, actions[:, None])[:, 0]
            steps.append(
                Rollout(
                    observations,
                    masks,
                    actions,
                    chosen,
                    values,
                    rewards,
                    ended,
                    ~is_opponent,
                    plies,
                )
            )
        rollout = Rollout(*map(torch.stack, zip(*steps, strict=True)))
        (observations,) = self._tensors(self._states.observations())
        return rollout, answer(module, observations, masks)[1]

    def _step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Each mover's reward, whether the game has ended, and its length. It then starts anew."""
        after, plies = self._states.play(actions), self._plies + 1
        rewards, ended = after.outcomes(self._states.to_move), after.is_over
        rows = np.where(ended, len(after), np.arange(len(after)))
        self._states = States.concatenate([after, self._starts[:1]])[rows]
        self._plies = plies * ~ended
        return rewards, ended, plies

    def _tensors(self, *arrays: Array) -> list[Tensor]:
        return [torch.from_numpy(array).to(self._device) for array in arrays]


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


def answer(module: nn.Module, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The logits and the values, in evaluation mode."""
    outputs = module.eval()(observations.float())
    return policy_and_value(outputs, len(observations), masks.shape[1])


def sample(log_probs: Tensor, masks: Tensor) -> Tensor:
    """A legal move, even from a network that has diverged, which the learner then reports."""
    totals = log_probs.softmax(dim=1).nan_to_num(nan=1.0).mul_(masks).cumsum(dim=1)
    totals = totals.where(masks, -1)  # a GPU's running sum may creep up over the zeros
    thresholds = (1 - torch.rand_like(totals[:, :1])) * totals.amax(dim=1, keepdim=True)
    return (totals >= thresholds).byte().argmax(dim=1)
