"""Fit a new cost model to the present solver's work, and save it in place of the old one.

It takes the positions that the solver meets in games of the tuning set's kind, solves each with
an empty table, and fits the result and the log of the nodes. Each round learns from the solver of
the round before. `python -m scripts.fit_proof_costs` takes about three minutes on two cores.
"""

import io
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from algorithms.games.uttt.endgame import open_cells
from algorithms.games.uttt.small_boards import threats_of, write_kinds
from algorithms.solvers import costs, dfpn
from algorithms.solvers.dfpn import Stack
from algorithms.solvers.expansion import Question
from algorithms.solvers.proof import combine
from algorithms.solvers.table import new_table
from scripts.deep_positions import RULES, games
from uttt_env import State
from uttt_env.files import write_atomically
from uttt_env.games.operations import play
from uttt_env.kernels.compiler import Array, kernel
from uttt_env.kernels.intrinsics import scratch
from uttt_env.ultimate.rules import POSITION

GAMES, PLIES = 60, (22, 26, 29, 32, 35)
MET_A_ROOT, NODES_APART = 1000, 11
SAMPLES_A_SIZE = 1500  # for each count of open cells up to 22, and then fewer, as they cost more
MOST_NODES = 150_000
STEPS, BATCH = 4000, 512
SAMPLE = np.dtype(
    [
        ("inputs", np.float32, (costs.INPUTS,)),
        ("head", np.int64),
        ("cells", np.int64),
        ("nodes", np.int64),
        ("result", np.int64),  # 1 if the attacker wins, 0 if not, and -1 if it was not settled
    ]
)


@kernel
def meet(stack: Stack, question: Question, met: Array) -> int:
    """Search the stack's first position, and note children on the way. Returns how many."""
    dfpn.begin(stack, question, sys.maxsize // 2)
    for index in range(len(met)):
        if dfpn.advance(stack, question, NODES_APART):
            return index
        ply = stack.status[0].ply
        children, met[index] = stack.children[ply], stack.positions[ply]
        chosen = combine(children)[2] if index % 2 else index // 2 % children.count
        play(met[index], children.actions[chosen])
    return len(met)


@kernel
def settle(stack: Stack, question: Question, sample: Array) -> None:
    """Solve the stack's first position, and describe it."""
    position, attacker, before = stack.positions[0], question.attacker, stack.status[0].nodes
    dfpn.begin(stack, question, MOST_NODES)
    dfpn.advance(stack, question, MOST_NODES + 1)
    phi, delta, _ = combine(stack.children[0])
    found, kinds = sample[0], scratch(9, np.uint16)
    found.result = -1 if phi and delta else (phi == 0) == (position.to_move == attacker)
    found.nodes, found.cells = stack.status[0].nodes - before, open_cells(position)
    found.head = costs.head_of(position, attacker)
    write_kinds(position, kinds)
    threats = threats_of(position, position.to_move), threats_of(position, position.to_move ^ 1)
    costs.write_inputs(question.costs.traits, position, attacker, kinds, threats, found.inputs)


def collect(roots: list[State], heads: Array, rng: np.random.Generator) -> Array:
    stack, table, found = dfpn.new_stack(), new_table(2**22), []
    model = costs.CostModel(costs.board_traits(), heads)
    for attacker in range(2):
        question = Question.without_network(table)._replace(attacker=attacker, costs=model)
        met = np.zeros((len(roots), MET_A_ROOT), POSITION)
        counts = []
        for root, row in zip(roots, met, strict=True):
            stack.positions[:1], table.view(np.uint8)[:] = root.record(), 0
            counts.append(meet(stack, question, row))
        positions = met[np.arange(MET_A_ROOT) < np.array(counts)[:, None]]
        cells = np.bitwise_count(positions["playable"]).sum(axis=1, dtype=int)
        wanted = SAMPLES_A_SIZE * 0.88 ** (cells - 22).clip(min=0)
        for index in np.flatnonzero(rng.random(len(cells)) < wanted / np.bincount(cells)[cells]):
            part, sample = table[: int(8 * 1.32 ** cells[index])], np.zeros(1, SAMPLE)
            stack.positions[0], part.view(np.uint8)[:] = positions[index], 0
            settle(stack, question._replace(table=part), sample)
            found.append(sample)
    return np.concatenate(found)


def fit(samples: Array) -> Array:
    """One head. Every count of open cells is drawn about as often."""
    inputs, cells, nodes, results = (
        torch.tensor(samples[name].copy()) for name in ("inputs", "cells", "nodes", "result")
    )
    mean, spread = inputs.mean(dim=0), inputs.std(dim=0) + 1e-3
    first = torch.nn.Linear(costs.INPUTS, costs.UNITS)
    second = torch.nn.Linear(costs.UNITS, costs.OUTPUTS)
    module = torch.nn.Sequential(first, torch.nn.ReLU(), second)
    optimizer = torch.optim.AdamW(module.parameters(), 0.02, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    drawn = torch.multinomial(cells.bincount()[cells] ** -0.7, STEPS * BATCH, replacement=True)
    for batch in drawn.view(STEPS, BATCH):
        outputs = module((inputs[batch] - mean) / spread)
        result, size, is_settled = results[batch], nodes[batch].log(), results[batch] >= 0
        wrong = torch.binary_cross_entropy_with_logits(outputs[:, 0], result.float(), reduction=0)
        error = outputs[:, 1].where(result == 1, outputs[:, 2]) - size
        too_low = (size[:, None] + 0.7 - outputs[:, 1:]).relu().square().sum(dim=1)
        optimizer.zero_grad()
        (2 * wrong + error.square()).where(is_settled, too_low).mean().backward()
        optimizer.step()
        schedule.step()

    head = np.zeros((), costs.HEAD)
    with torch.no_grad():
        head["first"] = (first.weight / spread).T.flatten().numpy()
        head["first_bias"] = first(-mean / spread).numpy()
        head["second"] = second.weight.flatten().numpy()
        head["second_bias"][: costs.OUTPUTS] = second.bias.numpy()
    return head


def main(rounds: int = 2) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    heads, samples = np.load(costs.WEIGHTS_FILE), np.zeros(0, SAMPLE)
    roots = [
        [game[ply] for game in itertools.islice(games("tuning", rules), GAMES) for ply in PLIES]
        for rules in RULES
    ]
    for seed in range(rounds):
        rngs = np.random.default_rng(seed).spawn(len(RULES))
        with ThreadPoolExecutor() as pool:
            samples = np.concatenate([samples, *pool.map(collect, roots, [heads] * 2, rngs)])
        heads = np.array([fit(samples[samples["head"] == head]) for head in range(costs.HEADS)])
        print(f"Round {seed + 1}: {len(samples):,} positions, {samples['nodes'].sum():,} nodes")
    np.save(file := io.BytesIO(), heads)
    write_atomically(costs.WEIGHTS_FILE, file.getvalue())


if __name__ == "__main__":
    main()
