"""Behaviour cloning: a small network learns to predict the search of `az`.

From this folder:

    uttt dataset az:checkpoint=packaged-v1,simulations=100 --out runs/az.npz --games 2000
    python clone_az.py runs/az.npz runs/clone.safetensors
    uttt rate py:factory=board_net.load_player,weights=runs/clone.safetensors
"""

import sys
from pathlib import Path

import numpy as np
import torch
from board_net import MoveHead, Trunk
from safetensors.torch import save_file

EPOCHS, BATCH = 4, 256

dataset, weights = sys.argv[1:]
if Path(weights).exists():
    sys.exit(f"{weights} already exists")
with np.load(dataset) as arrays:
    observations, masks, policies = (
        torch.from_numpy(arrays[name]) for name in ("observations", "masks", "policies")
    )

torch.manual_seed(0)
torch.set_num_threads(1)  # the network is too small to gain from more
network = torch.nn.Sequential(Trunk(), MoveHead())
optimizer = torch.optim.Adam(network.parameters(), 5e-3)
for epoch in range(1, EPOCHS + 1):
    losses = []
    for rows in torch.randperm(len(masks)).split(BATCH):
        logits = network(observations[rows]).where(masks[rows], -1e4)
        loss = torch.nn.functional.cross_entropy(logits, policies[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    print(f"Epoch {epoch}: loss {np.mean(losses):.3f}")
save_file(network.state_dict(), weights)
