"""How often a policy keeps the exact value of a solved position."""

import contextlib
import csv
from collections.abc import Sequence
from pathlib import Path

from trainers.evaluation.players import Player
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.kernels.rng import derive_seed
from uttt_env.policy import AnyPolicy, ask_each, reset_policy
from uttt_env.records.record import forfeit_for
from uttt_env.ultimate.state import State

SOLVED = Path(__file__).with_name("solved.tsv")  # no trainer may read it
STAGES = {"middle": range(35, 41), "late": range(41, 47), "end": range(47, 81)}  # moves played


def stage_of(state: State) -> str | None:
    plies = int((state.grid() >= 0).sum())
    return next((stage for stage, span in STAGES.items() if plies in span), None)


def accuracy_by_stage(entrant: Player, seed: int, workers: Workers) -> dict[str, float]:
    """Each stage has as many positions as any other."""
    states, best_moves = zip(*read_solved(SOLVED), strict=True)
    starts = range(0, len(states), entrant.batch)
    tasks = [(states[at : at + entrant.batch], derive_seed(seed, at)) for at in starts]
    with contextlib.closing(workers.map(lambda: entrant.job(_answers), tasks)) as answers:
        moves = [move for answer in answers for move in answer]
    marks: dict[str | None, list[bool]] = {}
    for move, state, best in zip(moves, states, best_moves, strict=True):
        marks.setdefault(stage_of(state), []).append(move in best)
    return {stage: sum(marks[stage]) / len(marks[stage]) for stage in STAGES}


def _answers(name: str, policy: AnyPolicy, task: tuple[Sequence[State], int]) -> list[int]:
    states, seed = task
    where = states[0].notation() if len(states) == 1 else "a batch of solved positions"
    try:
        reset_policy(policy, seed)
        actions = ask_each(policy, states)
        for state, action in zip(states, actions, strict=True):
            where = state.notation()
            state.play(action)
    except Exception as error:
        raise InputError(f"{name} failed at {where}: {forfeit_for(error)[1]}") from error
    return actions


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
