"""`Game`: the class that a user writes."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

from uttt_env.own_games.check import check_game
from uttt_env.own_games.state import OwnState, compile_game


class Game:
    """A game in which two players take turns, and nothing is hidden or random.

    | Attribute | |
    |---|---|
    | `num_actions`, `max_moves` | Each up to 255. A game that lasts `max_moves` is drawn. |
    | `start` | The board at the start: any small array of integers |
    | `observation_shape` | That of the planes that a network sees |
    | `is_legal(board, player, action)` | Player 0 moves first. |
    | `play(board, player, action)` | In place. It returns None, the winner, or `uttt_env.DRAW`. |
    | `observe(board, player, planes)` | The planes come zeroed, and hold 0 or 1. |
    | `symmetries(board, policy)` | Optional: a list of pairs of the two, each turned or mirrored |
    | `move_names` | Optional: a word for each action |
    | `draw(board)` | Optional: text for the terminal |

    The functions take no `self`. The first three are compiled, with any helpers that they call.
    """

    num_actions: ClassVar[int]
    max_moves: ClassVar[int]
    start: ClassVar[Any]
    observation_shape: ClassVar[tuple[int, ...]]
    move_names: ClassVar[Sequence[str] | None] = None

    @classmethod
    def _compiled(cls) -> type[OwnState]:
        return _tried(compile_game(cls))


@functools.cache
def _tried(kind: type[OwnState]) -> type[OwnState]:
    """So that rules which mean something else when compiled are not played in silence."""
    check_game(kind.game, games=2)
    return kind
