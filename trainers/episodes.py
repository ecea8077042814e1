"""Whole games that are played side by side, as rows of positions that know how their game ended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from uttt_env.games.states import States
from uttt_env.kernels.compiler import Array


@dataclass(frozen=True)
class Episodes:
    """A row for each position. A game's rows follow one another, and its last has 1 ply left."""

    positions: States
    endings: States
    plies_left: Array

    def outcomes(self) -> Array:
        """Each game's result, for the row's mover."""
        return self.endings.outcomes(self.positions.to_move)

    def final_observations(self) -> Array:
        return self.endings.observations(self.positions.to_move)


def play_out(
    states: States, move: Callable[[States, int], Sequence[Array]]
) -> tuple[Episodes, list[Array]]:
    """Play every game to its end. `move(states, step)` returns the actions, and then any arrays
    with a row for each game, which come back with a row for each position of the episodes."""
    positions: list[States] = []
    notes = []
    while not states.is_over.all():
        actions, *noted = move(states, len(positions))
        positions.append(states)
        notes.append(noted)
        states = states.play(actions)
    was_played = ~np.array([each.is_over for each in positions]).T
    games, steps = was_played.nonzero()
    rows = steps * len(states) + games
    plies_left = was_played.sum(axis=1)[games] - steps
    episodes = Episodes(States.concatenate(positions)[rows], states[games], plies_left)
    return episodes, [np.concatenate(column)[rows] for column in zip(*notes, strict=True)]
