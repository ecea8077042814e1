"""Which games a match consists of: different openings, each played from both sides."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from uttt_env.games.state import GameState
from uttt_env.kernels.rng import derive_seed

OPENING_PLIES = 4
_REMEMBERED_OPENINGS = 4096  # no opening comes twice among this many, if the game has enough
_ATTEMPTS = 20


@dataclass(frozen=True)
class Pairing:
    """One game to be played."""

    number: int  # games 2n and 2n + 1 are a pair, with the same deal and opening
    seats: tuple[int, ...]  # [player]: which entrant plays it
    start: GameState
    opening: tuple[int, ...]
    seed: int


def default_plies(start: GameState) -> int:
    """Random moves in an opening: fewer on a tiny board, and none after a random deal."""
    is_dealt = start.dealt(0) is not start
    size = getattr(start, "max_moves", start.num_actions)
    return 0 if is_dealt else min(OPENING_PLIES, max(1, size // 9))


def openings(
    start: GameState, plies: int, seed: int
) -> Iterator[tuple[GameState, tuple[int, ...]]]:
    """Endless deals, each with a random opening that leaves the game unfinished."""
    rng = np.random.default_rng(derive_seed(seed, 0))
    seen: set[tuple[int, ...]] = set()
    for pair in itertools.count():
        deal = start.dealt(derive_seed(seed, 2, pair))
        for _ in range(_ATTEMPTS):
            opening = _random_opening(deal, plies, rng)
            if opening not in seen:
                break
        else:
            seen.clear()
        if len(seen) >= _REMEMBERED_OPENINGS:
            seen.clear()
        seen.add(opening)
        yield deal, opening


def _random_opening(state: GameState, plies: int, rng: np.random.Generator) -> tuple[int, ...]:
    moves = []
    for _ in range(plies):
        actions = state.legal_actions()
        action = actions[rng.integers(len(actions))]
        state = state.play(action)
        if state.is_over:
            break
        moves.append(action)
    return tuple(moves)


def paired_games(
    start: GameState, games: int, seed: int, plies: int = OPENING_PLIES
) -> Iterator[Pairing]:
    """A match of entrants 0 and 1. A longer match with the same seed starts with the same games."""
    sides = (
        (seats, deal, opening)
        for deal, opening in openings(start, plies, seed)
        for seats in ((0, 1), (1, 0))
    )
    for number, side in enumerate(itertools.islice(sides, games)):
        yield Pairing(number, *side, derive_seed(seed, 1, number))
