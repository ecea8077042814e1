"""How good a network is: against the best so far and the yardsticks, and on solved endgames."""

import functools
from pathlib import Path

from algorithms.networks.checkpoint import Network
from algorithms.networks.devices import torch_threads
from trainers.az import report
from trainers.az.config import AZConfig
from trainers.az.player import BatchPlayer
from trainers.matches.play import play_match
from trainers.matches.players import Player
from trainers.matches.score import MatchScore
from trainers.matches.solved import read_solved
from trainers.runs.dashboard import Entries
from trainers.runs.yardsticks import against_yardsticks
from trainers.workers import Workers
from uttt_env.games import board_class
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
        return entries | report.on_play(player, _start(config))


def _entrant(name: str, network: Network, config: AZConfig, simulations: int) -> Player:
    return Player(name, functools.partial(BatchPlayer, network, config, simulations))


def _start(config: AZConfig) -> BoardState:
    """Under the first of the run's rule sets."""
    return board_class(config.game)(config.rules[0])


def _share_of_best_moves(player: BatchPlayer) -> float:
    states, best_moves = zip(*solved_endgames(), strict=True)
    chosen = player.choose_many(states)
    return sum(move in best for move, best in zip(chosen, best_moves, strict=True)) / len(states)
