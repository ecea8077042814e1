"""The curves, pictures and text that describe a run's play in TensorBoard."""

import textwrap

import numpy as np

from trainers.az.player import BatchPlayer
from trainers.az.selfplay import Games
from trainers.figures import heat_map
from trainers.runs.dashboard import Entries
from uttt_env.games.operations import DRAW
from uttt_env.games.state import BoardState


def on_self_play(games: Games) -> Entries:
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
