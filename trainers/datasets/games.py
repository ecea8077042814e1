"""A dataset's rows from whole games: those that a policy plays, and those in a record."""

import contextlib
import functools
from collections.abc import Generator, Sequence
from typing import TypeAlias

import numpy as np

from algorithms.search.budget import check_cancelled
from trainers.matches.pairings import openings
from trainers.matches.players import Player
from trainers.matches.spawned import analyze_or_ask
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.games.state import GameState
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import derive_seed
from uttt_env.policy import Analysis, reset_policy
from uttt_env.records.record import GameRecord, forfeit_for

Rows: TypeAlias = dict[str, Array]

FIELDS = {
    "observations": np.int8,
    "masks": np.bool_,
    "policies": np.float32,
    "values": np.float32,
    "outcomes": np.float32,
    "final_observations": np.int8,
    "plies_left": np.int16,
}


def recorded_game(record: GameRecord) -> Rows | None:
    """None unless it was played to its end, with some move that a player chose."""
    states = list(record.states())[record.opening :]
    if record.ending != "normal" or len(states) < 2 or not states[-1].is_over:
        return None
    return _rows(
        states, [Analysis.of_move(move, record.start) for move in record.actions[record.opening :]]
    )


def played_games(
    player: Player, start: GameState, plies: int, games: int, seed: int, workers: int | None
) -> Generator[Rows, None, None]:
    """Games of a policy against itself, each from an opening of its own."""
    seeds = (derive_seed(seed, 1, number) for number in range(games))
    tasks = zip(seeds, openings(start, plies, seed), strict=False)
    with Workers(1 if player.is_borrowed else workers) as pool:
        job = functools.partial(_SelfPlay, player)
        with contextlib.closing(pool.map(job, tasks)) as played:
            yield from played


class _SelfPlay:
    def __init__(self, player: Player) -> None:
        self._name, self._open = player.name, contextlib.ExitStack()
        self._policy = self._open.enter_context(player.open())

    def run(self, task: tuple[int, tuple[GameState, tuple[int, ...]]]) -> Rows:
        seed, (start, opening) = task
        states = [functools.reduce(lambda state, move: state.play(move), opening, start)]
        analyses: list[Analysis] = []
        while not (state := states[-1]).is_over:
            check_cancelled()
            try:
                if not analyses:
                    reset_policy(self._policy, derive_seed(seed, 0))
                analyses.append(
                    analyze_or_ask(self._policy, state, derive_seed(seed, len(analyses)))
                )
                states.append(state.play(analyses[-1].action))
            except Exception as error:
                _, why = forfeit_for(error)
                raise InputError(f"{self._name} failed at {state.notation()}: {why}") from error
        return _rows(states, analyses)

    def close(self) -> None:
        self._open.close()


def _rows(states: Sequence[GameState], analyses: Sequence[Analysis]) -> Rows:
    """`states` ends with the finished game. Where there is no value, the outcome stands in."""
    end, rows = states[-1], []
    for ply, (state, analysis) in enumerate(zip(states, analyses, strict=False)):
        seen, final = state.observe(), end.observe(state.to_move)["observation"]
        outcome = 0 if end.winner is None else 1 if end.winner == state.to_move else -1
        value = outcome if analysis.value is None else analysis.value
        targets = analysis.probabilities, value, outcome, final, len(analyses) - ply
        rows.append((seen["observation"], seen["action_mask"], *targets))
    columns = zip(FIELDS.items(), zip(*rows, strict=True), strict=True)
    return {name: np.array(column, dtype) for (name, dtype), column in columns}
