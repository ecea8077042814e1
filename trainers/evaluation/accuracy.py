"""How often a policy keeps the exact value of a solved position."""

import contextlib
import csv
import functools
from pathlib import Path

from trainers.evaluation.players import Player
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.kernels.rng import derive_seed
from uttt_env.policy import ask, reset_policy
from uttt_env.records.record import forfeit_for
from uttt_env.ultimate.state import State

SOLVED = Path(__file__).with_name("solved.tsv")  # no trainer may read it
STAGES = {"middle": range(35, 41), "late": range(41, 47), "end": range(47, 81)}  # moves played


def stage_of(state: State) -> str | None:
    plies = int((state.grid() >= 0).sum())
    return next((stage for stage, span in STAGES.items() if plies in span), None)


def accuracy_by_stage(entrant: Player, seed: int, workers: Workers) -> dict[str, float]:
    """Each stage has as many positions as any other. `entrant` should be `cached_per_thread`."""
    solved = read_solved(SOLVED)
    tasks = [(state, derive_seed(seed, number)) for number, (state, _) in enumerate(solved)]
    marks: dict[str | None, list[bool]] = {}
    with contextlib.closing(workers.map(functools.partial(_Asker, entrant), tasks)) as moves:
        for move, (state, best_moves) in zip(moves, solved, strict=True):
            marks.setdefault(stage_of(state), []).append(move in best_moves)
    return {stage: sum(marks[stage]) / len(marks[stage]) for stage in STAGES}


class _Asker:
    def __init__(self, entrant: Player) -> None:
        self._name, self._policy = entrant.name, entrant.make()

    def run(self, task: tuple[State, int]) -> int:
        state, seed = task
        try:
            reset_policy(self._policy, seed)
            state.play(action := ask(self._policy, state))
        except Exception as error:
            _, why = forfeit_for(error)
            raise InputError(f"{self._name} failed at {state.notation()}: {why}") from error
        return action

    def close(self) -> None:
        """The policy is borrowed."""


def read_solved(path: Path) -> list[tuple[State, set[int]]]:
    """Positions that are not lost under `standard` rules, and the moves that keep their value."""
    with path.open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["value"] != "-1"]
    return [
        (
            State.from_notation(row["position"]),
            set(map(State.parse_move, row["best_moves"].split())),
        )
        for row in rows
    ]
