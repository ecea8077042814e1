"""Train RLlib's PPO in multi-agent self-play on the PettingZoo env: one policy, on both sides.

scripts/offline.sh python docs/examples/rllib_selfplay.py

That script keeps Ray off the network, which one machine does not need.
"""

import torch
from board_net import FEATURES, MoveHead, Trunk, finish
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env

import uttt_env

ITERATIONS = 24


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.trunk, self.moves, self.value = Trunk(), MoveHead(), torch.nn.Linear(FEATURES, 1)

    def _forward(self, batch, **options):
        seen = batch[Columns.OBS]
        features = self.trunk(seen["observation"])
        logits = self.moves(features).where(seen["action_mask"] != 0, -1e4)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.value(self.trunk(batch[Columns.OBS]["observation"]))[..., 0]


torch.set_num_threads(1)  # the network is too small to gain from more
register_env("uttt", lambda options: PettingZooEnv(uttt_env.env(illegal="raise")))
ppo = (
    PPOConfig()
    .environment("uttt", disable_env_checking=True)  # its checker plays unmasked actions
    .env_runners(num_env_runners=0, num_envs_per_env_runner=32, batch_mode="complete_episodes")
    .multi_agent(policies=["shared"], policy_mapping_fn=lambda agent, *_, **__: "shared")
    .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule))
    .training(
        train_batch_size_per_learner=4096,
        minibatch_size=256,
        num_epochs=3,
        lr=5e-3,
        lambda_=0.8,
        use_kl_loss=False,
    )
    .debugging(seed=0)
    .build_algo()
)
for iteration in range(1, ITERATIONS + 1):
    moves = ppo.train()["env_runners"]["num_env_steps_sampled_lifetime"]
    print(f"Iteration {iteration}: {moves:,.0f} moves")
module = ppo.get_module("shared")
ppo.stop()
finish(torch.nn.Sequential(module.trunk, module.moves), "rllib")
