"""Everyone connected to a server: what they may ask, and when they are told."""

import asyncio
import collections
import json
import secrets
import time
from collections.abc import AsyncIterator, Callable, Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.frames import CloseCode

from uttt_env.bridge import protocol
from uttt_env.bridge.server.analysis import Analyst
from uttt_env.bridge.server.table import Event, SeatedPlayer, Table, Timing
from uttt_env.records.record import GameRecord

VIEWER_PATH, STUDY_PATH = "/viewer", "/study"
MAX_WATCHERS = 500  # viewers and frontends together
GREETING_TIME = 30.0
RETURN_TIME = 60.0  # for which a person's seat is kept when their connection closes
KEPT_GAMES = 20

MAX_BACKLOG = 1 << 18  # bytes that a client may leave unread


async def requests(socket: ServerConnection) -> AsyncIterator[dict[str, Any]]:
    async for data in socket:
        yield protocol.read_request(data)
        await asyncio.sleep(0)  # reading what is already queued never lets anyone else run


class PlayPage(Protocol):
    """The page for playing and analysing. It needs the algorithms, so `uttt serve` supplies it."""

    files: Path  # served beside the table's own

    async def attend(self, socket: ServerConnection) -> None: ...

    def tell_of_table(self, is_in_use: bool) -> None: ...

    def close(self) -> None: ...


class Connections:
    def __init__(
        self,
        rules: str,
        timing: Timing,
        analyst: Analyst | None,
        on_game: Callable[[GameRecord], None],
        visitors: PlayPage | None,
    ) -> None:
        self._table = Table(rules, timing, self._announce, self._keep)
        self._analyst, self._on_game, self._visitors = analyst, on_game, visitors
        self._id = secrets.token_hex(8)  # by which a viewer notices a restart
        self._past_games: collections.deque[str] = collections.deque(maxlen=KEPT_GAMES)
        self._agents: dict[SeatedPlayer | None, ServerConnection] = {}
        self._frontends: set[ServerConnection] = set()
        self._viewers: set[ServerConnection] = set()

    def mark_resident(self, key: str) -> None:
        self._table.resident_key = _key_in({"key": key}, "agent")

    async def attend(self, socket: ServerConnection) -> None:
        """Serve one connection for as long as it should stay open."""
        path = socket.request and socket.request.path
        if path == STUDY_PATH and self._visitors:
            return await self._visitors.attend(socket)
        if path == VIEWER_PATH:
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
        table, name = self._table, hello.get("name")
        if (player := self._free_seat(prefer=int(hello.get("seat") == 2))) is None:
            return
        reason = "no move within the time limit"
        agent = SeatedPlayer(
            name[: protocol.MAX_NAME] if name and isinstance(name, str) else "agent",
            _key_in(hello, "agent") or socket.id,
            lambda: asyncio.create_task(socket.close(CloseCode.POLICY_VIOLATION, reason)),
            asks_for_games=hello.get("replays") is True,
        )
        send([socket], protocol.setup_message(player, agent.asks_for_games))
        self._agents[agent] = socket
        try:
            table.sit(agent, player)
            async for request in requests(socket):
                match protocol.read_direction(request):
                    case protocol.Heading() as heading:
                        table.ask_for_game(agent, heading)
                    case protocol.Stop(ending=ending, winner=winner):
                        table.stop_game(agent, ending, winner)
                    case None:
                        table.move(agent, protocol.requested_action(request))
        finally:
            table.leave(agent)
            del self._agents[agent]

    async def _attend_frontend(self, socket: ServerConnection) -> None:
        send([socket], update_message(self._table))
        async for _ in requests(socket):
            pass

    async def _attend_viewer(self, socket: ServerConnection) -> None:
        table, person, has_past_games = self._table, None, False
        send([socket], self._view(first=0))
        try:
            async for request in requests(socket):
                match request.get("action"):
                    case "move":
                        table.move(person, protocol.requested_action(request))
                    case "sit" if table.player_of(person) is None:
                        person = self._seat_person(socket, request)
                    case "return" if table.player_of(person) is None:
                        person = self._reseat_person(socket, request)
                    case "again" if person and table.phase in ("over", "waiting"):
                        table.ask_for_game(person)
                    case "leave":
                        table.leave(person)
                        _tell_seat(socket, None)
                    case "past_games" if not has_past_games:
                        has_past_games = True
                        for message in list(self._past_games):
                            await socket.send(message)
                    case "analyze" if self._analyst:
                        self._analyst.ask(socket, request, lambda found: send([socket], found))
        finally:
            if person and person.asks_for_games:
                asyncio.get_running_loop().call_later(RETURN_TIME, table.leave, person)
            else:
                table.leave(person)
            if self._analyst:
                self._analyst.forget(socket)

    def _seat_person(
        self, socket: ServerConnection, request: dict[str, Any]
    ) -> SeatedPlayer | None:
        """A person who gives a key can return to the seat with it, and asks for each rematch."""
        if (player := self._free_seat(prefer=int(request.get("player") == 1))) is None:
            return None
        key = _key_in(request, "person")
        person = SeatedPlayer(
            "person",
            key or socket.id,
            lambda: _tell_seat(socket, None, is_taken=True),
            asks_for_games=key is not None,
            has_asked=True,
        )
        _tell_seat(socket, player)
        self._table.sit(person, player)
        return person

    def _reseat_person(
        self, socket: ServerConnection, request: dict[str, Any]
    ) -> SeatedPlayer | None:
        for player, earlier in enumerate(self._table.occupants):
            if earlier and earlier.key == _key_in(request, "person"):
                earlier.evict()
                person = replace(earlier, evict=lambda: _tell_seat(socket, None, is_taken=True))
                self._table.occupants[player] = person
                _tell_seat(socket, player)
                return person
        _tell_seat(socket, None)
        return None

    def _free_seat(self, prefer: int) -> int | None:
        """The server's own player changes sides for a newcomer who wants its seat."""
        table = self._table
        if table.resident == prefer and None in table.occupants:
            send([self._agents[table.occupants[prefer]]], protocol.setup_message(1 - prefer))
            table.occupants.reverse()
        return table.free_seat(prefer)

    def _keep(self, record: GameRecord) -> None:
        message = {"type": "past_game", **game_fields(self._table, first=0)}
        self._past_games.append(json.dumps(message))
        if not self._table.game.is_saved:
            self._on_game(record)

    def _announce(self, event: Event) -> None:
        table = self._table
        if event in ("opened", "moved"):
            send(self._agents.values(), protocol.state_message(table.state))
        elif event == "ended":
            result = protocol.RESULTS[table.game.winner]
            send(self._agents.values(), {"type": "game_over", "message": result})
        if self._frontends and event in ("left", "cleared", "moved", "ended"):
            send(self._frontends, update_message(table))
        if self._viewers:
            send(self._viewers, self._view(first=len(table.game.actions)))
        if self._visitors:
            self._visitors.tell_of_table(is_in_use=None not in table.occupants)

    def _view(self, first: int) -> dict[str, Any]:
        return {
            "type": "view",
            "server": self._id,
            **game_fields(self._table, first),
            **seat_fields(self._table),
            "analyst": self._analyst and self._analyst.name,
            "has_study": self._visitors is not None,
        }


def _key_in(request: dict[str, Any], role: str) -> Hashable:
    key = request.get("key")
    return (role, key) if isinstance(key, str) else None


def _tell_seat(socket: ServerConnection, player: int | None, is_taken: bool = False) -> None:
    send([socket], {"type": "seat", "player": player} | ({"is_taken": True} if is_taken else {}))


def update_message(table: Table) -> dict[str, Any]:
    """For the backend's own page."""
    return {
        "type": "update",
        **protocol.board_fields(table.state, *table.game.actions[-1:]),
        "match_scores": {"1": table.total.wins[0], "2": table.total.wins[1]},
        "p1_connected": table.occupants[0] is not None,
        "p2_connected": table.occupants[1] is not None,
    }


def game_fields(table: Table, first: int) -> dict[str, Any]:
    """For the viewer, which knows no rules: the game's positions from the `first` on."""
    game = table.game
    actions = [None, *game.actions]
    return {
        "game": game.number,
        "first": first,
        "frames": [
            {"position": state.notation(), "action": action}
            for state, action in zip(game.states[first:], actions[first:], strict=True)
        ],
        "rules": table.state.rules,
        "players": game.names,
        "ending": game.ending,
        "winner": game.winner,
        "note": game.note,
        "is_decided": table.state.is_over,
        "wins": table.score.wins,
        "draws": table.score.draws,
    }


def seat_fields(table: Table) -> dict[str, Any]:
    return {
        "phase": table.phase,
        "legal": table.state.legal_actions(),
        "seats": [occupant and occupant.name for occupant in table.occupants],
        "ready": [bool(occupant and occupant.is_ready) for occupant in table.occupants],
        "resident": table.resident,
        "seconds_left": table.deadline and table.deadline - time.monotonic(),
    }


def send(sockets: Iterable[ServerConnection], message: dict[str, Any]) -> None:
    """Never waits. A client that has fallen too far behind is cut off instead."""
    keeping_up = []
    for socket in sockets:
        if socket.transport.get_write_buffer_size() > MAX_BACKLOG:
            socket.transport.abort()
        elif not socket.transport.is_closing():
            keeping_up.append(socket)
    broadcast(keeping_up, json.dumps(message))
