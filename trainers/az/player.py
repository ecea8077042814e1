"""How a run's networks search, on whichever worker needs them."""

from collections.abc import Sequence

import torch

from algorithms.networks.checkpoint import Network
from algorithms.networks.evaluator import (
    ALPHAZERO,
    Evaluator,
    make_evaluator,
    training_preset,
)
from algorithms.policies.mcts import read_analysis
from algorithms.search import gumbel
from algorithms.search.puct import Settings
from algorithms.search.tree import OPEN, Forest, best_child, capacity_for, new_forest, reset_trees
from trainers.az.config import AZConfig
from uttt_env.games.state import BoardState
from uttt_env.kernels.compiler import Int, kernel
from uttt_env.policy import Analysis


def run_evaluator(network: Network, config: AZConfig) -> Evaluator:
    if not network.architecture.runs_in_kernel and torch.get_num_threads() > 1:
        torch.set_num_threads(1)  # a core for each worker, and the same sums however many there are
    return make_evaluator(network, config.device)


def run_settings(network: Network, config: AZConfig) -> Settings:
    """The run's own search. Self-play adds noise to it."""
    play = config.selfplay
    return training_preset(network)._replace(
        exploration=play.exploration,
        gumbel_moves=play.gumbel_moves if play.search == "gumbel" else 0,
        gumbel_scale=play.gumbel_scale,
    )


class BatchPlayer:
    """Plays many games at once with one network, so that their leaves share batches."""

    def __init__(self, network: Network, config: AZConfig, simulations: int) -> None:
        self._evaluator, self._simulations = run_evaluator(network, config), simulations
        self._settings = run_settings(network, config)

    def choose_many(self, states: Sequence[BoardState]) -> list[int]:
        forest = self._search(states, self._simulations, self._settings)
        return [_choose(forest, index, self._settings) for index in range(len(states))]

    def without_search(self, state: BoardState) -> Analysis:
        return read_analysis(self._search([state], 0, ALPHAZERO), 0, state.num_actions)

    def _search(self, states: Sequence[BoardState], simulations: int, settings: Settings) -> Forest:
        records = states[0].records(states)
        forest = new_forest(records, len(states), capacity_for(simulations))
        reset_trees(forest, records, simulations)
        self._evaluator.search(forest, settings)
        return forest


@kernel
def _choose(forest: Forest, index: int, settings: Settings) -> Int:
    nodes, tree = forest.nodes, forest.trees[index]
    if settings.gumbel_moves and nodes.status[tree.root] == OPEN:
        return nodes.action[gumbel.choose(nodes, tree, settings.gumbel_scale)]
    return nodes.action[best_child(nodes, tree.root, settings.visit_bonus)]
