"""How good a network is, in the arena and against the yardsticks, and what TensorBoard shows."""

import functools
import textwrap
from pathlib import Path

import numpy as np

from algorithms.batch_search import BatchSearch, SearchPolicy
from algorithms.networks.checkpoint import Network
from algorithms.networks.devices import torch_threads
from trainers.az.config import AZConfig
from trainers.az.selfplay import SelfPlayResult, run_search
from trainers.core.dashboard import Entries
from trainers.evaluation.accuracy import read_solved
from trainers.evaluation.play import against_yardsticks, play_match
from trainers.evaluation.players import Player
from trainers.evaluation.statistics import MatchScore
from trainers.figures import heat_map
from trainers.workers import Workers
from uttt_env.games import board_class
from uttt_env.games.operations import DRAW
from uttt_env.games.state import BoardState
from uttt_env.games.states import States
from uttt_env.ultimate.state import State

_ENDGAMES = Path(__file__).with_name("endgames.tsv")


def solved_endgames() -> list[tuple[State, set[int]]]:
    return read_solved(_ENDGAMES)


def play_arena(
    candidate: Network, best: Network, config: AZConfig, seed: int, workers: Workers
) -> MatchScore:
    challenger = _entrant("candidate", candidate, config, config.arena.simulations)
    holder = _entrant("best", best, config, config.arena.simulations)
    return play_match(challenger, holder, _start(config), config.arena.games, seed, workers)


def measure(network: Network, config: AZConfig, workers: Workers) -> Entries:
    """All that TensorBoard shows under `eval/`."""
    ours = _entrant("az", network, config, config.eval.simulations)
    names = ("mcts", "heuristic") if config.game == "uttt" else ("mcts",)
    entries = against_yardsticks(ours, names, _start(config), config.eval, workers)
    with torch_threads(1):
        search = run_search(network, config, config.eval.simulations)
        if config.game == "uttt":
            entries["eval/endgame_best_moves"] = _share_of_best_moves(search)
        return entries | on_play(search, _start(config))


def _entrant(name: str, network: Network, config: AZConfig, simulations: int) -> Player:
    make = functools.partial(_policy, network, config, simulations)
    return Player(name, make, batch=config.parallel_games(network.architecture))


def _policy(network: Network, config: AZConfig, simulations: int) -> SearchPolicy:
    return run_search(network, config, simulations).as_policy()


def _start(config: AZConfig) -> BoardState:
    """Under the first of the run's rule sets."""
    return board_class(config.game)(config.rules[0])


def _share_of_best_moves(search: BatchSearch) -> float:
    states, best_moves = zip(*solved_endgames(), strict=True)
    chosen = search(States.of(states), noise=False).actions.tolist()
    return sum(move in best for move, best in zip(chosen, best_moves, strict=True)) / len(states)


def on_self_play(games: SelfPlayResult) -> Entries:
    return {
        "selfplay/games_per_second": len(games.results) / games.seconds,
        "selfplay/simulations_per_second": games.simulations / games.seconds,
        "selfplay/game_length": float(games.lengths.mean()),
        "selfplay/x_wins": float(np.mean(games.results == 0)),
        "selfplay/o_wins": float(np.mean(games.results == 1)),
        "selfplay/draws": float(np.mean(games.results == DRAW)),
    }


def on_play(search: BatchSearch, start: BoardState) -> Entries:
    """The network's own opening policy, and one game against itself."""
    opening = search(States.of([start]), simulations=0, noise=False).policies[0]
    state, actions = start, []
    while not state.is_over:
        actions.append(search.as_policy()(state))
        state = state.play(actions[-1])
    moves = textwrap.fill(" ".join(map(state.move_name, actions)), 60)
    return {
        "eval/opening_policy": heat_map(opening, start.observation_shape),
        "eval/sample_game": f"{moves}\n\n{state.render_text(actions[-1])}",
    }
