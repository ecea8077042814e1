"""The openings of a match: random moves, the even ones that we ship, or a user's own."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from trainers.core.config import MAX_BYTES
from uttt_env.errors import InputError
from uttt_env.files import text_blocks, user_path
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import derive_seed
from uttt_env.records import GameRecord, read_records
from uttt_env.records.lines import Line, lines_of
from uttt_env.records.move_list import is_position, typed_games
from uttt_env.records.typed_line import UNFINISHED

OPENING_PLIES = 4
EVEN = Path(__file__).with_name("even-openings.txt")  # made by scripts/even_openings.py
MAX_OPENINGS = 100_000
_REMEMBERED_OPENINGS = 4096  # no opening comes twice among this many, if the game has enough
_ATTEMPTS = 20


class Opening(NamedTuple):
    start: GameState
    moves: tuple[int, ...]  # which leave the game unfinished


Openings: TypeAlias = int | Sequence[Opening]  # so many random moves, or a list to draw from


def default_plies(start: GameState) -> int:
    """Random moves in an opening: fewer on a tiny board, and none after a random deal."""
    is_dealt = start.dealt(0) is not start
    size = getattr(start, "max_moves", start.num_actions)
    return 0 if is_dealt else min(OPENING_PLIES, max(1, size // 9))


def drawn_openings(start: GameState, openings: Openings, seed: int) -> Iterator[Opening]:
    """Without end. A list is used up, in a random order, before any of it comes again."""
    rng = np.random.default_rng(derive_seed(seed, 0))
    while not isinstance(openings, int):
        yield from (openings[at] for at in rng.permutation(len(openings)))
    seen: set[tuple[int, ...]] = set()
    for pair in itertools.count():
        deal = start.dealt(derive_seed(seed, 2, pair))
        for _ in range(_ATTEMPTS):
            moves = _random_moves(deal, openings, rng)
            if moves not in seen:
                break
        else:
            seen.clear()
        if len(seen) >= _REMEMBERED_OPENINGS:
            seen.clear()
        seen.add(moves)
        yield Opening(deal, moves)


def _random_moves(state: GameState, plies: int, rng: np.random.Generator) -> tuple[int, ...]:
    moves = []
    for _ in range(plies):
        actions = state.legal_actions()
        action = actions[rng.integers(len(actions))]
        state = state.play(action)
        if state.is_over:
            break
        moves.append(action)
    return tuple(moves)


def read_openings(
    source: str | os.PathLike[str], start: GameState, plies: int | None = None
) -> list[Opening]:
    """The different ones among a file's positions or games, or among the `even` ones.

    Of each game it takes the first `plies` moves, or all. They are played under `start`'s rules.
    """
    is_even = isinstance(source, str) and source.lower() == "even"
    if is_even and start.game != "uttt":
        raise InputError(f"the even openings are for uttt; for {start.game}, name a file")
    path, found = EVEN if is_even else user_path(source), {}
    for number, record in enumerate(_games_in(path, start), 1):
        place = f"{source}, opening {number}"
        if number > MAX_OPENINGS:
            raise InputError(f"{source} has more than the limit of {MAX_OPENINGS:,} openings")
        if record.start.game != start.game:
            raise InputError(f"{place} is of {record.start.game}, not {start.game}")
        first = start.from_notation(record.start.notation(), start.rules)
        *_, last = GameRecord(first, moves := record.actions[:plies]).states()
        if last.is_over:
            raise InputError(f"{place} is a finished game; cut it short with --opening-plies")
        found[last.notation()] = Opening(first, moves)
    if not found:
        raise InputError(f"{source} holds no position or game")
    return list(found.values())


def _games_in(path: Path, start: GameState) -> list[GameRecord]:
    """A typed game may run over several lines, while a list of openings has one on each."""
    readings, faults = [], []
    for games in (_line_by_line(path, start), read_records(path, start.game, start.rules)):
        try:
            readings.append(list(itertools.islice(games, MAX_OPENINGS + 1)))
        except InputError as error:
            faults.append(error)
    if not readings:
        raise faults[path.suffix.lower() == ".jsonl"]
    is_in_doubt = all(game.ending == "abandoned" for game in readings[-1])
    if is_in_doubt and readings[0] != readings[-1]:
        raise InputError(
            f"{path}: its lines may be separate openings, or one that goes on; put each opening on "
            "one line, with * after it"
        )
    return readings[-1]


def _line_by_line(path: Path, start: GameState) -> Iterator[GameRecord]:
    lines = lines_of(text_blocks(path, MAX_BYTES), str(path))
    ended = (
        [line, *[Line(UNFINISHED, line.place)] * (not is_position(line.text))] for line in lines
    )
    yield from typed_games(itertools.chain.from_iterable(ended), start, None)
