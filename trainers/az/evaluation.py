"""How good a network is, in the arena and against the yardsticks, and what TensorBoard shows."""

import functools
import textwrap
from pathlib import Path

import numpy as np

from algorithms.networks.checkpoint import Network
from algorithms.networks.devices import torch_threads
from trainers.az.config import AZConfig
from trainers.az.player import BatchPlayer
from trainers.az.selfplay import SelfPlayResult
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
from uttt_env.ultimate.state import State

_ENDGAMES = Path(__file__).with_name("endgames.tsv")


def solved_endgames() -> list[tuple[State, set[int]]]:
    return read_solved(_ENDGAMES)


def play_arena(
    candidate: Network, best: Network, config: AZConfig, seed: int, workers: Workers
) -> MatchScore:
    challenger = _entrant("candidate", candidate, config, config.arena.simulations)
    holder = _entrant("best", best, config, config.arena.simulations)
    games, group = config.arena.games, config.parallel_games(candidate.architecture)
    return play_match(challenger, holder, _start(config), games, seed, workers, group)


def measure(network: Network, config: AZConfig, workers: Workers) -> Entries:
    """All that TensorBoard shows under `eval/`."""
    ours = _entrant("az", network, config, config.eval.simulations)
    names = ("mcts", "heuristic") if config.game == "uttt" else ("mcts",)
    group = config.parallel_games(network.architecture)
    entries = against_yardsticks(ours, names, _start(config), config.eval, workers, group)
    with torch_threads(1):
        player = ours.make()
        if config.game == "uttt":
            entries["eval/endgame_best_moves"] = _share_of_best_moves(player)
        return entries | on_play(player, _start(config))


def _entrant(name: str, network: Network, config: AZConfig, simulations: int) -> Player:
    return Player(name, functools.partial(BatchPlayer, network, config, simulations))


def _start(config: AZConfig) -> BoardState:
    """Under the first of the run's rule sets."""
    return board_class(config.game)(config.rules[0])


def _share_of_best_moves(player: BatchPlayer) -> float:
    states, best_moves = zip(*solved_endgames(), strict=True)
    chosen = player.choose_many(states)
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


def on_play(player: BatchPlayer, start: BoardState) -> Entries:
    """The network's own opening policy, and one game against itself."""
    opening = player.without_search(start)
    state, actions = start, []
    while not state.is_over:
        actions += player.choose_many([state])
        state = state.play(actions[-1])
    moves = textwrap.fill(" ".join(map(state.move_name, actions)), 60)
    return {
        "eval/opening_policy": heat_map(opening.probabilities.reshape(start.observation_shape[:2])),
        "eval/sample_game": f"{moves}\n\n{state.render_text(actions[-1])}",
    }
