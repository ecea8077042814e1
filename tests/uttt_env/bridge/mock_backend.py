"""A stand-in for the real backend, races and all. It shares no code with the package.

test_recordings.py holds it to every recording, so that tests of the client can rely on it.
"""

import asyncio
import contextlib
import json
import threading

from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

ROWS_AND_COLUMNS = [
    line for n in range(3) for line in ([(n, k) for k in range(3)], [(k, n) for k in range(3)])
]
LINES = [*ROWS_AND_COLUMNS, [(k, k) for k in range(3)], [(k, 2 - k) for k in range(3)]]


def first_line(grid, top=0, left=0):
    for line in LINES:
        values = {grid[top + row][left + col] for row, col in line}
        if len(values) == 1 and values != {0}:
            return values.pop()
    return 0


class Backend:
    def __init__(self, sleep, is_later_version=False):
        self.sleep, self.is_later_version = sleep, is_later_version
        self.agents, self.frontend = {1: None, 2: None}, None
        self.scores, self.opener, self.is_running = {"1": 0, "2": 0}, 1, False
        self.ignored = []  # every message of an agent that changed nothing
        self.games = []  # the (seat, action) pairs and the result of each finished game
        self.clear()

    def clear(self):
        self.board = [[0] * 9 for _ in range(9)]
        self.macro = [[0] * 3 for _ in range(3)]
        self.active, self.turn, self.moves = None, self.opener, []

    def valid_actions(self):
        return [
            [x, y]
            for y in range(9)
            for x in range(9)
            if not self.board[y][x] and not self.macro[y // 3][x // 3]
            if self.active in (None, [y // 3, x // 3])
        ]

    def fields(self):
        return {
            "current_turn": self.turn,
            "board": self.board,
            "macro_board": self.macro,
            "active_macro": self.active,
        }

    async def tell_agents(self, message):
        for agent in self.agents.values():
            if agent:
                await agent.send(json.dumps(message))

    async def send_state(self):
        await self.tell_agents(
            {"type": "state", **self.fields(), "valid_actions": self.valid_actions()}
        )

    async def send_update(self):
        seats = {f"p{seat}_connected": bool(agent) for seat, agent in self.agents.items()}
        update = {"type": "update", **self.fields(), "match_scores": self.scores, **seats}
        if self.frontend:
            with contextlib.suppress(ConnectionClosed):
                await self.frontend.send(json.dumps(update))

    async def handle(self, socket):
        with contextlib.suppress(ConnectionClosed, ValueError, AttributeError):
            client = json.loads(await socket.recv()).get("client")
            if client == "frontend":
                self.frontend = socket
                await self.send_update()
                async for _ in socket:
                    pass
            elif client == "agent" and None in self.agents.values():
                await self.seat(socket, 2 if self.agents[1] else 1)

    async def seat(self, socket, seat):
        self.agents[seat] = socket
        try:
            await socket.send(json.dumps({"type": "setup", "player_id": seat}))
            await self.start_if_full()
            async for data in socket:
                if move := self.accepted(seat, data):
                    with contextlib.suppress(ConnectionClosed):
                        await self.play(seat, *move)
                else:
                    self.ignored.append(data)
        finally:
            self.agents[seat], self.is_running = None, False
            await self.send_update()

    async def start_if_full(self):
        if all(self.agents.values()) and not self.is_running:
            self.is_running = True
            self.clear()
            await self.send_update()
            await self.sleep(1)
            await self.send_state()

    def accepted(self, seat, data):
        with contextlib.suppress(ValueError, AttributeError):
            request = json.loads(data)
            move = [request.get("x"), request.get("y")]
            is_wanted = self.is_running and self.turn == seat and request.get("action") == "move"
            if is_wanted and all(isinstance(n, int) for n in move) and move in self.valid_actions():
                return move
        return None

    async def play(self, seat, x, y):
        self.board[y][x] = seat
        self.moves.append((seat, 9 * y + x))
        top, left = y - y % 3, x - x % 3
        is_full = all(all(row[left : left + 3]) for row in self.board[top : top + 3])
        self.macro[y // 3][x // 3] = first_line(self.board, top, left) or 3 * is_full
        self.active = None if self.macro[y % 3][x % 3] else [y % 3, x % 3]
        line = first_line(self.macro)
        if line in (1, 2):
            self.scores[str(line)] += 1
            await self.finish(f"Player {line} Wins!")
        elif (line and not self.is_later_version) or all(map(all, self.macro)):
            await self.finish("Global Draw!")
        if self.is_running:  # also true after a rematch has started, hence the swapped turn
            self.turn = 3 - self.turn
            await self.send_state()
            await self.send_update()

    async def finish(self, result):
        self.is_running = False
        self.games.append((self.moves, result))
        await self.tell_agents({"type": "game_over", "message": result})
        await self.send_update()
        await self.sleep(3)
        self.opener = 3 - self.opener
        await self.start_if_full()


@contextlib.contextmanager
def serving(handler, port=0, **options):
    """Serve on loopback from a thread. Yields the address and the event loop."""

    async def start():
        return await serve(handler, "127.0.0.1", port, close_timeout=0.2, **options)

    async def stop():
        server.close()
        await asyncio.wait([asyncio.create_task(server.wait_closed())], timeout=0.5)
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", loop
    finally:
        asyncio.run_coroutine_threadsafe(stop(), loop).result(10)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
