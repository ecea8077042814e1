"""Train Tianshou's DQN against `random`.

python docs/examples/tianshou_dqn.py
"""

import gymnasium
import numpy as np
import torch
from board_net import FEATURES, MoveHead, Trunk, finish
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from torch import nn

STEPS, ENVS, STEPS_AN_UPDATE = 36 * 4096, 64, 64


def make_env():
    """Tianshou looks for the planes under `obs`, and for the legal moves under `mask`."""

    def renamed(parts):
        return {"obs": parts["observation"], "mask": parts["action_mask"]}

    env = gymnasium.make("uttt_env:UTTT-v0")
    space = gymnasium.spaces.Dict(renamed(env.observation_space))
    return gymnasium.wrappers.TransformObservation(env, renamed, space)


def make_envs(seed):
    envs = DummyVectorEnv([make_env] * ENVS)
    envs.seed(seed)
    return envs


class DuelingNet(nn.Module):
    """A move is worth the position's value, plus a small advantage that its own board decides."""

    def __init__(self):
        super().__init__()
        self.trunk, self.advantage = Trunk(), MoveHead()
        self.value = nn.Sequential(nn.Linear(FEATURES, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, planes, state=None, info=None):
        features = self.trunk(torch.as_tensor(planes))
        return self.value(features) + 0.1 * self.advantage(features), state


torch.set_num_threads(1)  # the network is too small to gain from more
torch.manual_seed(0)
np.random.seed(0)
policy = DiscreteQLearningPolicy(
    model=DuelingNet(), action_space=make_env().action_space, eps_training=0.2
)
decay = LRSchedulerFactoryLinear(1, STEPS, STEPS_AN_UPDATE)
dqn = DQN(
    policy=policy,
    optim=AdamOptimizerFactory(lr=4e-3).with_lr_scheduler_factory(decay),
    gamma=0.9,  # against a weak opponent, moves differ more in how soon they win than in whether
    n_step_return_horizon=3,
    target_update_freq=25,
)
buffer = VectorReplayBuffer(30_000, ENVS)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(dqn, make_envs(0), buffer, exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=STEPS,
        collection_step_num_env_steps=4096,  # large, since the trainer scans the buffer each time
        batch_size=256,
        update_step_num_gradient_steps_per_sample=1 / STEPS_AN_UPDATE,
        show_progress=False,
    )
)
finish(torch.nn.Sequential(policy.model.trunk, policy.model.advantage), "tianshou")
