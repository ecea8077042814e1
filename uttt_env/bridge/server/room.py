"""Everyone connected to a server: what they may ask, and what they are told."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.frames import CloseCode

from uttt_env.bridge import protocol
from uttt_env.bridge.server.analyst import Analyst
from uttt_env.bridge.server.table import Event, Table, Timing
from uttt_env.records.record import GameRecord

VIEWER_PATH = "/viewer"
MAX_WATCHERS = 500  # viewers and frontends together
MAX_BACKLOG = 1 << 18  # bytes that a client may leave unread
GREETING_TIME = 30.0
_MAX_NAME = 200


@dataclass(eq=False)
class _Agent:
    socket: ServerConnection
    name: str

    def evict(self) -> None:
        reason = "no move within the time limit"
        self._closing = asyncio.create_task(self.socket.close(CloseCode.POLICY_VIOLATION, reason))


@dataclass(eq=False)
class _Viewer:
    socket: ServerConnection
    name: str = "person"

    def evict(self) -> None:
        _send([self.socket], {"type": "seat", "player": None})


class Room:
    def __init__(
        self,
        rules: str,
        timing: Timing,
        analyst: Analyst | None,
        on_game: Callable[[GameRecord], None],
    ) -> None:
        self._table = Table(rules, timing, self._announce, on_game)
        self._analyst = analyst
        self._frontends: set[ServerConnection] = set()
        self._viewers: set[ServerConnection] = set()

    def mark_resident(self, player: int) -> None:
        self._table.resident = player

    async def attend(self, socket: ServerConnection) -> None:
        """Serve one connection for as long as it should stay open."""
        if socket.request and socket.request.path == VIEWER_PATH:
            return await self._watch(socket, self._viewers, self._attend_viewer)
        hello = protocol.read_request(await asyncio.wait_for(socket.recv(), GREETING_TIME))
        if hello.get("client") == "agent":
            await self._attend_agent(socket, hello)
        elif hello.get("client") == "frontend":
            await self._watch(socket, self._frontends, self._attend_frontend)
        return None

    async def _watch(
        self, socket: ServerConnection, group: set[ServerConnection], attend: Callable[..., Any]
    ) -> None:
        if len(self._frontends) + len(self._viewers) >= MAX_WATCHERS:
            await socket.close(CloseCode.TRY_AGAIN_LATER, "too many viewers")
            return
        group.add(socket)
        try:
            await attend(socket)
        finally:
            group.remove(socket)

    async def _attend_agent(self, socket: ServerConnection, hello: dict[str, Any]) -> None:
        player = self._table.free_seat(prefer=int(hello.get("seat") == 2))
        if player is None:
            return
        name = hello.get("name")
        agent = _Agent(socket, name[:_MAX_NAME] if name and isinstance(name, str) else "agent")
        _send([socket], {"type": "setup", "player_id": player + 1})
        try:
            self._table.sit(agent, player)
            async for request in _requests(socket):
                self._table.move(agent, protocol.requested_action(request))
        finally:
            self._table.leave(agent)

    async def _attend_frontend(self, socket: ServerConnection) -> None:
        _send([socket], self._update())
        async for _ in _requests(socket):
            pass

    async def _attend_viewer(self, socket: ServerConnection) -> None:
        viewer, table = _Viewer(socket), self._table
        _send([socket], self._view(first=0))
        try:
            async for request in _requests(socket):
                match request.get("action"):
                    case "move":
                        table.move(viewer, protocol.requested_action(request))
                    case "sit" if table.player_of(viewer) is None:
                        if (player := table.free_seat(int(request.get("player") == 1))) is not None:
                            _send([socket], {"type": "seat", "player": player})
                            table.sit(viewer, player)
                    case "leave":
                        table.leave(viewer)
                        viewer.evict()
                    case "analyze" if self._analyst:
                        position = request.get("position")
                        self._analyst.ask(viewer, position, lambda found: _send([socket], found))
        finally:
            table.leave(viewer)
            if self._analyst:
                self._analyst.forget(viewer)

    def _announce(self, event: Event) -> None:
        table, state = self._table, self._table.state
        if event in ("opened", "moved"):
            agents = [sitter.socket for sitter in table.sitters if isinstance(sitter, _Agent)]
            if state.is_over:
                _send(agents, {"type": "game_over", "message": protocol.RESULTS[state.winner]})
            else:
                _send(agents, protocol.state_message(state))
        if self._frontends and event in ("left", "cleared", "moved"):
            _send(self._frontends, self._update())
        if self._viewers:
            _send(self._viewers, self._view(first=len(table.game.actions)))

    def _update(self) -> dict[str, Any]:
        table = self._table
        return {
            "type": "update",
            **protocol.board_fields(table.state, *table.game.actions[-1:]),
            "match_scores": {"1": table.wins[0], "2": table.wins[1]},
            "p1_connected": table.sitters[0] is not None,
            "p2_connected": table.sitters[1] is not None,
        }

    def _view(self, first: int) -> dict[str, Any]:
        """For the viewer, which knows no rules: the game's positions from the `first` on."""
        table, game = self._table, self._table.game
        actions = [None, *game.actions]
        return {
            "type": "view",
            "game": game.number,
            "first": first,
            "frames": [
                {"position": state.notation(), "action": action}
                for state, action in zip(game.states[first:], actions[first:], strict=True)
            ],
            "legal": table.state.legal_actions(),
            "winner": table.state.winner,
            "phase": table.phase,
            "rules": table.state.rules,
            "seats": [sitter and sitter.name for sitter in table.sitters],
            "wins": table.wins,
            "draws": table.draws,
            "analyst": self._analyst and self._analyst.name,
        }


async def _requests(socket: ServerConnection) -> AsyncIterator[dict[str, Any]]:
    async for data in socket:
        yield protocol.read_request(data)
        await asyncio.sleep(0)  # reading what is already queued never lets anyone else run


def _send(sockets: Iterable[ServerConnection], message: dict[str, Any]) -> None:
    """Never waits. A client that has fallen too far behind is cut off instead."""
    keeping_up = []
    for socket in sockets:
        if socket.transport.get_write_buffer_size() > MAX_BACKLOG:
            socket.transport.abort()
        elif not socket.transport.is_closing():
            keeping_up.append(socket)
    broadcast(keeping_up, json.dumps(message))
