"""Both sides of CodinGame's protocol.

Each turn a bot reads the other's last move as `row col` (`-1 -1` if it opens), the number of legal
moves, and one line for each. It answers `row col`, perhaps with more text after it.
"""

import re
from collections.abc import Iterable, Iterator

from uttt_env.errors import InputError, naming, short_repr
from uttt_env.policy import AnyPolicy, ask
from uttt_env.ultimate.state import State

RULES = "most_boards"
NO_MOVE = "-1 -1"
_MOVE = re.compile(r"([0-8])\s+([0-8])(?:\s|$)")


def format_move(action: int) -> str:
    return "{} {}".format(*divmod(action, 9))


def parse_move(line: str) -> int:
    if match := _MOVE.match(line):
        return 9 * int(match[1]) + int(match[2])
    raise InputError(f"{short_repr(line)} is not a move; expected 'row col', each from 0 to 8")


def format_turn(last_action: int | None, actions: list[int]) -> str:
    """What a bot reads before it plays one of `actions`."""
    last = NO_MOVE if last_action is None else format_move(last_action)
    return "\n".join([last, str(len(actions)), *map(format_move, actions), ""])


def answer_turns(policy: AnyPolicy, lines: Iterable[str], state: State) -> Iterator[str]:
    """Play one game as a bot: an answer for each turn in `lines`, as soon as it has been read."""
    given = filter(None, (" ".join(line.split()) for line in lines))
    for turn, last in enumerate(given, 1):
        with naming(f"turn {turn}"):
            if turn > 1 or last != NO_MOVE:
                state = _play(state, parse_move(last))
            offered = _read_offer(given, state)
        action = ask(policy, state)
        if action not in offered and action in state.legal_actions():
            action = offered[0]  # some referees set an opening by offering only its move
        state = _play(state, action)
        yield format_move(action)


def _play(state: State, action: int) -> State:
    with naming(f"move {format_move(action)}"):
        return state.play(action)


def _read_offer(lines: Iterator[str], state: State) -> list[int]:
    count = _next_line(lines)
    if count not in map(str, range(1, state.num_actions + 1)):
        raise InputError(
            f"expected the number of legal moves, from 1 to 81, not {short_repr(count)}"
        )
    offered = [parse_move(_next_line(lines)) for _ in range(int(count))]
    for action in set(offered).difference(state.legal_actions()):
        _play(state, action)  # to say why it is not legal
    return offered


def _next_line(lines: Iterator[str]) -> str:
    if line := next(lines, None):
        return line
    raise InputError("the input ends in the middle of the turn")
