"""Checking a proof, with nothing but the rules."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from uttt_env.errors import Failure
from uttt_env.ultimate.state import State

WIN, DRAW = 1, 0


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
