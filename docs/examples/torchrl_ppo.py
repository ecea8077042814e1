"""Train with TorchRL's PPO loss in self-play, against its own snapshots, on the native vector env.

python docs/examples/torchrl_ppo.py
"""

import copy

import gymnasium
import torch
from board_net import FEATURES, MoveHead, Trunk, finish
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

ITERATIONS, ENVS, STEPS = 50, 256, 32

torch.set_num_threads(1)  # the network is too small to gain from more
torch.manual_seed(0)
network = nn.Sequential(Trunk(), MoveHead())


def sampler_of(snapshot):
    """An opponent that draws its moves as the learner does, for all waiting games at once."""

    @torch.no_grad()
    def play(seen):
        logits = snapshot(torch.from_numpy(seen["observation"]))
        return MaskedCategorical(logits, mask=torch.from_numpy(seen["action_mask"] != 0)).sample()

    play.batched = True
    return play


pool = [sampler_of(copy.deepcopy(network))]
games = gymnasium.make_vec(  # TorchRL does the resetting
    "uttt_env:UTTT-v0", ENVS, opponent=pool[0], autoreset_mode="disabled"
)
env = GymWrapper(games, categorical_action_encoding=True)
env.set_seed(0)


class Scores(nn.Sequential):
    def forward(self, planes, mask):
        return super().forward(planes), mask.bool()


actor = ProbabilisticActor(
    TensorDictModule(Scores(network), ["observation", "action_mask"], ["logits", "mask"]),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(nn.Sequential(Trunk(), nn.Linear(FEATURES, 1)), in_keys=["observation"])
add_advantages = GAE(gamma=0.99, lmbda=0.8, value_network=critic, average_gae=True)
ppo = ClipPPOLoss(actor, critic, entropy_bonus=False)
optimizer = torch.optim.Adam(ppo.parameters(), lr=5e-3)

state = env.reset()
for iteration in range(1, ITERATIONS + 1):
    with torch.no_grad():
        steps = []
        for _ in range(STEPS):
            step, state = env.step_and_maybe_reset(actor(state))
            steps.append(step)
        batch = add_advantages(torch.stack(steps, dim=1)).reshape(-1)
    for _ in range(2):
        for rows in torch.randperm(len(batch)).split(512):
            losses = ppo(batch[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimizer.step()
    if iteration % 10 == 0:
        pool.append(sampler_of(copy.deepcopy(network)))
        games.set_opponent(pool[-3:])
finish(network, "torchrl")
