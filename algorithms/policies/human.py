"""`human`: a person at the terminal."""

import sys

from algorithms.options import GameName, Seed, checked
from algorithms.policies.registry import PolicySpec, make_policy
from algorithms.policies.synchronized import synchronized
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.games.state import BoardState, GameState
from uttt_env.policy import (
    Analysis,
    AnyPolicy,
    Policy,
    StateOrObservation,
    ask,
    close_policies,
    playable_state,
)

_HELP = """\
Type a move, such as {move}, or:
  moves     list the legal moves
  hint      ask the computer
  undo      take back your last move
  position  print the position on one line
  quit      leave"""


class Quit(KeyboardInterrupt):
    """The person has left. Drivers treat this as they treat Ctrl-C."""


class Undo(Exception):
    """The person wants their last move back."""


@synchronized
class HumanPolicy(Policy):
    """Draws the position and reads a move, asking again after a mistake.

    `hint` is the policy that gives hints: by default `az` for uttt, and `mcts` for other games.
    """

    @checked
    def __init__(
        self, *, hint: str | None = None, seed: Seed | None = None, game: GameName = "uttt"
    ) -> None:
        self.game, self._seed = state_class(game).game, seed
        hint = hint or ("az:simulations=20000" if self.game == "uttt" else "mcts")
        self._hint = PolicySpec.parse(hint).for_study()
        if self._hint.name in ("human", "engine"):
            raise InputError("hints need a policy that can take over any position, such as mcts")
        self._adviser: AnyPolicy | None = None

    def analyze(self, state: StateOrObservation) -> Analysis:
        if not isinstance(state, GameState) or isinstance(state, BoardState):
            state = playable_state(state, self.game)
        return Analysis.of_move(self.prompt(state), state)

    def prompt(
        self,
        state: GameState,
        last_action: int | None = None,
        can_undo: bool = False,
        colour: bool = False,
    ) -> int:
        """A legal action. Raises `Quit`, or with `can_undo` also `Undo`."""
        print(state.render_text(last_action, colour))
        while True:
            try:
                action = self._obey(_read_line(), state, can_undo)
            except InputError as error:
                print(error)
            else:
                if action is not None:
                    return action

    def close(self) -> None:
        close_policies([self._adviser] if self._adviser else [])

    def _obey(self, line: str, state: GameState, can_undo: bool) -> int | None:
        moves = sorted(map(state.move_name, state.legal_actions()))
        is_move = line.lower() in map(str.lower, moves)  # a user's game may have a move `q`
        match None if is_move else line.lower():
            case "":
                pass
            case "help" | "?":
                print(_HELP.format(move=moves[0]))
            case "moves":
                print(", ".join(moves))
            case "hint":
                print(self._advice(state))
            case "position" if isinstance(state, BoardState):
                print(state.notation())
            case "position":
                print("That would show what is hidden.")
            case "undo" if can_undo:
                raise Undo
            case "undo":
                print("No move can be taken back here.")
            case "quit" | "exit" | "q":
                raise Quit
            case _:
                action = state.parse_move(line)
                state.play(action)
                return action
        return None

    def _advice(self, state: GameState) -> str:
        self._adviser = self._adviser or make_policy(self._hint, self._seed, self.game)
        if not (isinstance(self._adviser, Policy) and isinstance(state, BoardState)):
            return f"Hint: {state.move_name(ask(self._adviser, state))}"
        found = self._adviser.analyze(state)
        outlook = "" if found.value is None else f" (expected score {(found.value + 1) / 2:.0%})"
        return f"Hint: {state.move_name(found.action)}{outlook}"


def _read_line() -> str:
    try:
        line = input("Your move (or hint, undo, help, quit): ")
    except EOFError:
        print()
        raise Quit from None
    except UnicodeDecodeError:
        raise InputError(f"that was not {sys.stdin.encoding} text") from None
    if not sys.stdin.isatty():
        print()  # a terminal would have echoed the end of the line
    return line.lstrip("\ufeff").strip()
