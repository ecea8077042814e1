"""Train sb3-contrib's MaskablePPO against `random`.

python docs/examples/sb3_ppo.py
"""

import torch
from board_net import FEATURES, MoveHead, Trunk, finish
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

STEPS = 250_000


class BoardFeatures(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, FEATURES)
        self.trunk = Trunk()

    def forward(self, observations):
        return self.trunk(observations["observation"])


torch.set_num_threads(1)  # the network is too small to gain from more
model = MaskablePPO(
    "MultiInputPolicy",
    make_vec_env("uttt_env:UTTT-v0", n_envs=64, seed=0),
    learning_rate=lambda remaining: 1e-2 * remaining,
    n_steps=64,
    batch_size=512,
    n_epochs=3,
    gae_lambda=0.8,
    policy_kwargs={"features_extractor_class": BoardFeatures, "net_arch": []},
    device="cpu",
    seed=0,
    verbose=1,
)
policy = model.policy
policy.action_net = MoveHead()
policy.optimizer.add_param_group({"params": policy.action_net.parameters()})
model.learn(STEPS, log_interval=10)
finish(torch.nn.Sequential(policy.features_extractor.trunk, policy.action_net), "sb3")
