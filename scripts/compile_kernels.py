"""Compile the kernels that most tests need, so that each test worker does not do so again."""

import algorithms
from algorithms.networks.checkpoint import Network
from trainers.az.config import AZConfig
from trainers.az.selfplay import self_play
from trainers.workers import Workers
from uttt_env import State, States

if __name__ == "__main__":
    for spec in (
        "mcts",
        "heuristic",
        "minimax",
        "az",
        "az:simulations=0",
        "az:checkpoint=packaged-v1",
    ):
        algorithms.make_policy(spec)(State().observe())
    algorithms.solve(State(), seconds=0.01)
    algorithms.BatchSearch("packaged-v1", 1, search="gumbel")(States.start(1))
    with Workers(1) as workers:
        self_play(
            Network.load("packaged"),
            AZConfig.from_settings(("", {"selfplay.games": 1})),
            0,
            workers,
        )
