"""Positions and games in the terminal, where a person can watch, join in and take moves back."""

from collections.abc import Sequence

from rich.console import Console

from algorithms.policies.engine import EnginePolicy
from algorithms.policies.human import HumanPolicy, Undo
from uttt_env.errors import InputError
from uttt_env.games.state import BoardState, GameState
from uttt_env.policy import AnyPolicy, ask
from uttt_env.records import GameRecord
from uttt_env.user_code import blaming


def draw(state: GameState, last_action: int | None = None) -> None:
    print(state.render_text(last_action, _wants_colour()))


def _wants_colour() -> bool:
    terminal = Console()
    return bool(terminal.color_system) and not terminal.no_color


class TerminalGame:
    """With a person playing, the game is drawn only on their turn, so they see no other hand."""

    def __init__(self, start: GameState, names: Sequence[str], policies: Sequence[AnyPolicy]):
        if start.is_over:
            raise InputError("a game cannot start from a position that is already over")
        self._names, self._policies = tuple(names), policies
        self._states = [start]
        self._actions: list[int] = []

    def play(self) -> None:
        is_watched = not any(isinstance(policy, HumanPolicy) for policy in self._policies)
        while not (state := self._states[-1]).is_over:
            if is_watched:
                draw(state, self._last_action)
            try:
                self._take_turn(state)
            except Undo:
                turn = self._earlier_turns()[-1]
                del self._states[turn + 1 :], self._actions[turn:]
                print("Move taken back.\n")
        draw(state, self._last_action)
        print("A draw." if state.winner is None else f"{self._title(state.winner)} wins.")

    def record(self) -> GameRecord:
        """The game so far."""
        start, end = self._states[0], self._states[-1]
        return GameRecord(
            start,
            tuple(self._actions),
            end.winner,
            ending="normal" if end.is_over else "abandoned",
            players=self._names,
        )

    @property
    def _last_action(self) -> int | None:
        return self._actions[-1] if self._actions else None

    def _take_turn(self, state: GameState) -> None:
        policy, title = self._policies[state.to_move], self._title(state.to_move)
        if isinstance(policy, HumanPolicy):
            has_engine = any(isinstance(other, EnginePolicy) for other in self._policies)
            can_undo = bool(self._earlier_turns()) and not has_engine  # its protocol has no undo
            action = policy.prompt(state, self._last_action, can_undo, _wants_colour())
        else:
            with blaming(title):
                state.play(action := ask(policy, state))
        self._states.append(state.play(action))
        self._actions.append(action)
        print(f"{title} plays {state.move_name(action)}\n")

    def _earlier_turns(self) -> list[int]:
        """The moves at which the player who is now to move has chosen before."""
        *earlier, now = self._states
        return [turn for turn, state in enumerate(earlier) if state.to_move == now.to_move]

    def _title(self, player: int) -> str:
        side = "XO"[player] if isinstance(self._states[0], BoardState) else f"Player {player}"
        return f"{side} ({self._names[player]})"
