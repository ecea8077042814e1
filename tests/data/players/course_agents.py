"""Agents as the course's students write them."""

import asyncio

from algorithms import make_policy
from uttt_env.bridge import choose_move


class Last:
    """Checks that it is told what the backend would tell it."""

    def __init__(self, server_uri="ws://localhost:8765"):
        self.player_id = None

    async def deliberate(self, board, macro_board, active_macro, valid_actions):
        await asyncio.sleep(0)
        own, other = (
            sum(row.count(seat) for row in board) for seat in (self.player_id, 3 - self.player_id)
        )
        assert other - own == self.player_id - 1
        for x, y in valid_actions:
            assert board[y][x] == macro_board[y // 3][x // 3] == 0
            assert active_macro in (None, [y // 3, x // 3])
        return valid_actions[-1]


class Borrowing:
    def __init__(self):
        self.policy = make_policy("minimax:depth=2", seed=0)

    async def deliberate(self, board, macro_board, active_macro, valid_actions):
        return await choose_move(
            self.policy, self.player_id, board, macro_board, active_macro, valid_actions
        )


class Silent:
    async def deliberate(self, board, macro_board, active_macro, valid_actions):
        pass
