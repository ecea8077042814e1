"""AlphaZero in one file, to be read from top to bottom, copied and changed. It needs torch 2.9.

python alphazero.py --run-dir runs/mine
uttt rate az:checkpoint=runs/mine,simulations=32
"""

import argparse

import numpy as np
import torch
from torch.nn import functional as F

import algorithms
import trainers
from uttt_env import States

parser = argparse.ArgumentParser(description="AlphaZero in one file.")
parser.add_argument("--run-dir", help="a new folder; by default one in runs/")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--time-limit", type=float, default=180, help="seconds")
parser.add_argument("--games", type=int, default=512, help="an iteration")
parser.add_argument("--simulations", type=int, default=32, help="a move")
parser.add_argument("--td-lambda", type=float, default=0.75, help="1 learns the outcome alone")
parser.add_argument("--window", type=int, default=8, help="iterations in the replay buffer")
parser.add_argument("--steps", type=int, default=48, help="gradient steps an iteration")
parser.add_argument("--batch-size", type=int, default=2048)
parser.add_argument("--learning-rate", type=float, default=1e-2, help="falls to 0 by the limit")
args = parser.parse_args()
run_dir = vars(args).pop("run_dir")  # no setting, so that `uttt compare` groups the seeds
rng = np.random.default_rng(args.seed)
torch.manual_seed(args.seed)


def self_play(network):
    """Play games side by side. Return their positions, and what to learn from each."""
    search = algorithms.BatchSearch(
        network, args.simulations, noise_fraction=0.25, move_noise=0.05, threads=2
    )
    states, steps = States.start(args.games), []
    for _ in range(rng.integers(8)):  # a random opening
        states = states.play((rng.random((args.games, 81)) * states.masks()).argmax(axis=1))
    while not states.is_over.all():
        found = search(states, seed=rng.integers(2**32))
        steps.append((states, found))
        states = states.play(found.actions)

    # Back from the end, a value's target blends its search with what followed: TD(lambda).
    samples, target, is_drawn = [], 0, states.outcomes(0) == 0
    for before, found in reversed(steps):
        later = np.where(states.is_over, states.outcomes(before.to_move), -target)
        target = (1 - args.td_lambda) * found.values + args.td_lambda * later
        live, states = ~before.is_over, before
        samples.append((before[live], found.policies[live], target[live], is_drawn[live]))
    return joined(samples)


def joined(samples):
    states, *targets = zip(*samples, strict=True)
    return States.concatenate(states), *map(np.concatenate, targets)


def draw_batch(states, policies, values, draws):
    """Random samples as tensors, each rotated or mirrored at random."""
    rows = rng.integers(len(states), size=args.batch_size)
    symmetries = rng.integers(8, size=args.batch_size)
    turned, turned_policies = states[rows].transformed(symmetries), np.empty_like(policies[rows])
    np.put_along_axis(turned_policies, states.action_symmetries[symmetries], policies[rows], 1)
    arrays = turned.observations(), turned.masks(), turned_policies, values[rows], draws[rows]
    return [torch.from_numpy(array.astype(np.float32)) for array in arrays]


def learn(network, optimizers, replay):
    """Take an iteration's gradient steps, and return the last one's losses."""
    for _ in range(args.steps):
        observations, masks, policies, values, draws = draw_batch(*replay)
        outputs = network(observations)
        losses = {
            "train/policy_loss": F.cross_entropy(outputs.logits.where(masks > 0, -1e4), policies),
            "train/value_loss": 10 * F.mse_loss(outputs.values, values),
            "train/draw_loss": F.binary_cross_entropy_with_logits(outputs.draw_logits, draws) / 2,
        }
        network.zero_grad()
        sum(losses.values()).backward()
        for optimizer in optimizers:
            optimizer.step()
    return {name: loss.item() for name, loss in losses.items()}


network = algorithms.PatternNet()
matrices = [each for each in network.parameters() if each.ndim == 2 and len(each) > 2]
others = [each for each in network.parameters() if each.ndim < 2 or len(each) <= 2]
optimizers = [
    torch.optim.Muon(matrices, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
    torch.optim.AdamW(others),
]

with trainers.open_run(run_dir, vars(args)) as run:
    run.record(network, games=0)
    buffer, games = [], 0
    while not games or run.seconds < args.time_limit:
        for optimizer in optimizers:
            share_left = max(1 - run.seconds / args.time_limit, 0.01)
            optimizer.param_groups[0]["lr"] = args.learning_rate * min(1, 2 * share_left)
        buffer = [*buffer, self_play(network)][-args.window :]
        losses = learn(network, optimizers, joined(buffer))
        games += args.games
        run.record(network, games, curves=losses)
        print(f"{run.seconds:4.0f} s, {games:,} games, loss {sum(losses.values()):.3f}")
    print(f"It plays as az:checkpoint={run.folder}")
