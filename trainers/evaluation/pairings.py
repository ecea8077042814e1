"""Which games a match consists of: different openings, each played from both sides."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from trainers.evaluation.openings import OPENING_PLIES, Openings, drawn_openings
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import derive_seed


@dataclass(frozen=True)
class Pairing:
    """One game to be played."""

    number: int  # games 2n and 2n + 1 are a pair, with the same deal and opening
    seats: tuple[int, ...]  # [player]: which entrant plays it
    start: GameState
    opening: tuple[int, ...]
    seed: int


def paired_games(
    start: GameState, games: int, seed: int, openings: Openings = OPENING_PLIES
) -> Iterator[Pairing]:
    """A match of entrants 0 and 1. A longer match with the same seed starts with the same games."""
    sides = (
        (seats, deal, opening)
        for deal, opening in drawn_openings(start, openings, seed)
        for seats in ((0, 1), (1, 0))
    )
    for number, side in enumerate(itertools.islice(sides, games)):
        yield Pairing(number, *side, derive_seed(seed, 1, number))
