"""`Server`: the built-in backend, on a thread of its own."""

import asyncio
import contextlib
import errno
import logging
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import NoReturn, Self

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from uttt_env.bridge import protocol
from uttt_env.bridge.client.agent import Lineup, play_games
from uttt_env.bridge.client.seats import Seats
from uttt_env.bridge.protocol import check_seconds
from uttt_env.bridge.server.analysis import Analyst
from uttt_env.bridge.server.connections import Connections, PlayPage
from uttt_env.bridge.server.http import HttpHandler
from uttt_env.bridge.server.table import Timing
from uttt_env.errors import Failure, InputError, short_repr
from uttt_env.policy import AnyPolicy, Policy
from uttt_env.records.record import GameRecord
from uttt_env.ultimate.state import State

MAX_MESSAGE = 1 << 16  # bytes; a move takes under 40
_SOCKET_BUFFER = 1 << 15  # small, so that a flood arrives in pieces that are quick to parse
PING_INTERVAL = 20.0
_CLOSING_TIME = 0.5
_WAKE_UP = 0.1  # on Windows, Ctrl-C is seen only between waits

_log = logging.getLogger(__name__)


class Server:
    """Speaks the backend's protocol and serves the viewer, from now until it is closed.

    Port 0 picks a free one. Times are in seconds: the pauses before and after a game, the least
    time between moves, and the most that a player may take (0 for no limit). `analyst` fills the
    viewer's overlay. `on_game` is given each game as it ends, on the server's thread.
    `allow_file_pages` lets in a page that was opened as a file, and with it any web site.
    `study` is the page for playing and analysing, which `uttt serve` gives.
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        port: int = protocol.PORT,
        *,
        rules: str = "backend",
        start_pause: float = 1.0,
        end_pause: float = 3.0,
        move_pause: float = 0.0,
        move_limit: float = 600.0,
        analyst: Policy | None = None,
        analyst_name: str = "policy",
        on_game: Callable[[GameRecord], None] | None = None,
        allow_file_pages: bool = False,
        study: PlayPage | None = None,
    ) -> None:
        self._rules, self._on_game = State(rules).rules, on_game
        timing = Timing(
            check_seconds("the start pause", start_pause),
            check_seconds("the end pause", end_pause),
            check_seconds("the move pause", move_pause),
            check_seconds("the move limit", move_limit),
        )
        self._analyst = Analyst(analyst, analyst_name, self._rules) if analyst else None
        self._visitors = study
        self._connections = Connections(
            self._rules, timing, self._analyst, self._report, self._visitors
        )
        self._http, self._process = (
            HttpHandler(host, allow_file_pages, study.files if study else None),
            os.getpid(),
        )
        # An agent that thinks on its event loop answers no ping meanwhile.
        self._ping_timeout = move_limit + PING_INTERVAL if move_limit else None
        listener = _listen(host, port)
        address, port = listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        self.url = f"ws://{f'[{address}]' if ':' in address else address}:{port}"
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listener)], name="server", daemon=True
        )
        self._thread.start()

    def run(self, opponent: AnyPolicy | None = None, name: str = "opponent", seed: int = 0) -> None:
        """Block until the server is closed. An `opponent` takes a seat, on this thread."""
        if os.getpid() != self._process:
            raise Failure("a server runs in the process that made it; connect to its url instead")
        try:
            if opponent is not None:
                self._play(opponent, name, seed)
        except Failure:
            if not self._stop.done():
                raise
        while not wait([self._stop], _WAKE_UP).done:
            pass

    def close(self) -> None:
        if not self._stop.done():
            self._stop.set_result(None)
        self._thread.join(2 * _CLOSING_TIME)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a server cannot be copied or pickled; pass on its url instead")

    def _play(self, opponent: AnyPolicy, name: str, seed: int) -> None:
        lineup = Lineup([opponent], self._rules, seed, is_resident=True)
        with contextlib.closing(Seats(self.url, [name], prefer=1)) as seats:
            self._connections.mark_resident(seats.key)
            self._http.home = "table"
            for played in play_games(seats, lineup):
                if played.record.ending not in ("normal", "abandoned"):
                    raise Failure(f"the opponent {short_repr(name)} failed: {played.record.note}")

    async def _serve(self, listener: socket.socket) -> None:
        server = await serve(
            self._attend,
            sock=listener,
            process_request=self._http,
            server_header=protocol.BUILT_IN,
            compression=None,
            max_size=MAX_MESSAGE,
            max_queue=4,
            ping_interval=PING_INTERVAL,
            ping_timeout=self._ping_timeout,
            close_timeout=_CLOSING_TIME,
            logger=protocol.SOCKET_LOG,
        )
        await asyncio.wrap_future(self._stop)
        server.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(server.wait_closed(), _CLOSING_TIME)
        if self._visitors:
            self._visitors.close()
        if self._analyst:
            self._analyst.scheduler.close()

    async def _attend(self, connection: ServerConnection) -> None:
        try:
            await self._connections.attend(connection)
        except (ConnectionClosed, TimeoutError):
            pass
        except Exception:
            _log.exception("a connection was closed by a fault in the server")

    def _report(self, record: GameRecord) -> None:
        """A full disk, or a fault in the caller's function, must not stop the table halfway."""
        try:
            if self._on_game:
                self._on_game(record)
        except Exception as error:
            _log.error("a game could not be recorded: %s", error)


def _listen(host: str, port: int) -> socket.socket:
    if port not in range(65536):
        raise InputError(f"a port is from 0 to 65535, not {short_repr(port)}")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        is_taken = getattr(error, "errno", None) == errno.EADDRINUSE
        why = "it is in use; stop the other server, or choose another" if is_taken else error
        raise InputError(f"cannot listen on port {port} of {short_repr(host)}: {why}") from None
    for option in (socket.SO_RCVBUF, socket.SO_SNDBUF):
        listener.setsockopt(socket.SOL_SOCKET, option, _SOCKET_BUFFER)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
