"""Checking a proof, with nothing but the rules."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from uttt_env.errors import Failure, InputError, short_repr
from uttt_env.files import OutputFile
from uttt_env.formats import Format
from uttt_env.ultimate.state import State

WIN, DRAW = 1, 0

FORMAT = Format("uttt-proof", version=1)
MAX_MOVES = 500_000  # of both strategies together
MAX_BYTES = 2**26  # a move takes 115


@dataclass(frozen=True)
class Proof:
    start: State
    value: int  # 1, 0 or -1 for the mover
    strategies: tuple[dict[str, str], ...]  # [player]: from a position to the move, in notation


class Unsound(Failure):
    """A strategy does not do what its proof claims. The message names the place."""


def goals(start: State, value: int) -> dict[int, int]:
    """What each player must be able to force, for `value` to be exact."""
    if value == DRAW:
        return {0: DRAW, 1: DRAW}
    return {start.to_move if value == WIN else 1 - start.to_move: WIN}


def verify(proof: Proof) -> int:
    """Raise Unsound unless the strategies reach their goals. Returns the moves that it checked."""

    def written(state: State) -> str | None:
        return proof.strategies[state.to_move].get(state.notation())

    claims = goals(proof.start, proof.value).items()
    return sum(follow(proof.start, player, goal, written) for player, goal in claims)


def follow(start: State, player: int, goal: int, strategy: Callable[[State], str | None]) -> int:
    """Play a strategy against every reply, and count the positions in which it moved."""
    seen: set[State] = set()
    waiting: list[tuple[State, tuple[int, ...]]] = [(start, ())]  # each with the moves to it
    while waiting:
        state, line = waiting.pop()
        if state.is_over:
            if state.winner == 1 - player or (goal == WIN and state.winner is None):
                raise _unsound(player, line, "only draws" if state.winner is None else "loses")
        elif state.to_move != player:
            if goal == WIN or _could_win(state):
                waiting += [(state.play(reply), (*line, reply)) for reply in state.legal_actions()]
        elif state not in seen:
            seen.add(state)
            move = strategy(state)
            actions = [each for each in state.legal_actions() if state.move_name(each) == move]
            if not actions:
                raise _unsound(player, line, f"has no legal move for {state.notation()}")
            waiting.append((state.play(actions[0]), (*line, actions[0])))
    return len(seen)


def _could_win(state: State) -> bool:
    """Whether the mover would win if given every empty cell of the open boards."""
    grid, mover = state.grid(), state.to_move
    is_open = np.array([result == "." for result in state.board_results()]).reshape(3, 3)
    grid[(grid < 0) & is_open.repeat(3, axis=0).repeat(3, axis=1)] = mover
    return State.from_grid(grid, 1 - mover, None, state.rules).winner == mover


def _unsound(player: int, line: tuple[int, ...], fault: str) -> Unsound:
    place = f"after {' '.join(map(State.move_name, line))}" if line else "at the start"
    return Unsound(f"the proof is unsound: {place}, the strategy of {'XO'[player]} {fault}")


class _Fields(BaseModel, strict=True, extra="forbid"):
    format: str
    version: int
    rules: str
    position: str
    value: int = Field(ge=-1, le=1)
    strategies: dict[Literal["X", "O"], dict[str, str]]


def write_proof(out: OutputFile, proof: Proof) -> None:
    fields = _Fields(
        **FORMAT.header,
        rules=proof.start.rules,
        position=proof.start.notation(),
        value=proof.value,
        strategies={"X": proof.strategies[0], "O": proof.strategies[1]},
    )
    out.write(json.dumps(fields.model_dump(), indent=1) + "\n")


def read_proof(path: Path) -> Proof:
    """The proof that a file claims to be. Only `verify` says whether it is sound."""
    stored = FORMAT.read(path, MAX_BYTES)
    try:
        fields = _Fields.model_validate(stored)
        start = State.from_notation(fields.position, fields.rules)
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{short_repr(key)}: " for key in fault["loc"])
        raise InputError(f"{path} is not a proof: {where}{fault['msg']}") from None
    except InputError as error:
        raise InputError(f"{path} is not a proof: {error}") from None
    strategies = fields.strategies.get("X", {}), fields.strategies.get("O", {})
    return Proof(start, fields.value, strategies)
