"""The PettingZoo environment of Ultimate Tic-Tac-Toe."""

from typing import Any, ClassVar

from uttt_env.games import GivenGame, board_class, typed_game
from uttt_env.games.aec import BoardEnv
from uttt_env.ultimate.state import State


class raw_env(BoardEnv):
    """Ultimate Tic-Tac-Toe for the agents `player_0` (X) and `player_1` (O).

    | | |
    |---|---|
    | Action | `9 * row + col`, in `Discrete(81)` |
    | `action_mask` | int8 (81,); all zero for the waiting agent, and after the end |
    | `observation` | int8 (9, 9, 10), indexed [row, col, plane] |
    | Reward | +1 for a win and -1 for a loss or forfeit, at the end; otherwise 0 |

    | Plane | Set on |
    |---|---|
    | 0, 1 | The observer's marks; the other player's |
    | 2, 3, 4 | Boards won by the observer; won by the other player; drawn |
    | 5 | The board that must be played; nowhere on a free move |
    | 6, 7 | Every cell, if the observer is to move; if the observer is O |
    | 8, 9 | Every cell, under `backend` rules; under `most_boards` |
    """

    state_class = State
    metadata: ClassVar[dict[str, Any]] = {**BoardEnv.metadata, "name": "ultimate_tictactoe_v0"}
    position: State


def env(
    rules: str = "standard",
    illegal: str = "forfeit",
    render_mode: str | None = None,
    game: GivenGame = "uttt",
) -> BoardEnv:
    """Make the environment that `raw_env` describes, or that of another board `game`.

    `rules` is `standard`, `backend` or `most_boards`. An illegal action loses the game with a
    warning, or with `illegal="raise"` raises ValueError and leaves the game as it was. What is no
    integer, such as `40.0` or None, always raises.
    """
    if (kind := board_class(typed_game(game))) is State:
        return raw_env(rules, illegal, render_mode)
    return BoardEnv(rules, illegal, render_mode, kind)
