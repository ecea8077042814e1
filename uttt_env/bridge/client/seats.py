"""One seat at a backend, or both, as a single stream of messages."""

import contextlib
import json
import math
import os
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from websockets.exceptions import ConnectionClosed, InvalidURI, WebSocketException
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from uttt_env.bridge import protocol
from uttt_env.bridge.protocol import GameOver, Heading, Setup, Snapshot, Stop
from uttt_env.errors import Failure, InputError, short_repr

TIMEOUT = 60.0  # the default wait for a message
QUIET = 0.2  # a rematch swaps the turn straight after announcing it
REST = 4.5  # after a game, the backend's pauses make joining unsafe for this long
PATIENCE = 10.0  # for a server that is down or full
RETRY = 0.25
_ADVICE = "close() first, and the next reset() connects again"


class Disconnected(Failure):
    """A connection closed. Whatever game was going on is gone."""


@dataclass
class _Seat:
    """A connection, which is of use only in the process where a thread reads it."""

    _socket: ClientConnection
    player: int
    _process: int = field(default_factory=os.getpid)

    @property
    def socket(self) -> ClientConnection:
        if os.getpid() != self._process:
            raise Failure(f"a connection to the backend does not survive a fork; {_ADVICE}")
        return self._socket

    def close(self) -> None:
        """A forked process leaves the connection to its parent."""
        if os.getpid() == self._process:
            self._socket.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a connection to the backend cannot be copied or pickled; {_ADVICE}")


class Seats:
    """A seat for each of `names`.

    Each socket has a thread of its own that reads it and answers pings, so the caller may think
    for as long as it likes, and needs no event loop. Both seats get the same messages, so only
    the one that joined last is listened to: it has none left from earlier games.

    With `replays`, the built-in server starts each game only when it is given a `Heading`.
    """

    def __init__(
        self,
        url: str,
        names: Sequence[str],
        timeout: float = TIMEOUT,
        prefer: int = 0,
        replays: bool = False,
    ) -> None:
        self.url = _checked_url(url)
        self.timeout = protocol.check_seconds("the timeout", timeout, least=0.1)
        self.names = names
        self.key = secrets.token_hex(8)  # tells the built-in server which seats are one client's
        self.takes_directions = False  # whether the server has agreed to `replays`
        self._extras = {"seat": prefer + 1, "key": self.key, "replays": replays}
        self._seats: dict[int, _Seat] = {}  # by index into `names`, in order of joining
        self._has_races = True
        self._game_ended_at = -math.inf

    @property
    def quiet(self) -> float:
        """How long a state with an empty board must stand before it can be trusted."""
        return QUIET if self._has_races else 0.0

    def holders(self) -> dict[int, int]:
        """For each player that we hold, the index of its name."""
        return {seat.player: index for index, seat in self._seats.items()}

    def join(self) -> None:
        """Take the seats that are not held, which starts a game once the table is full."""
        if len(self._seats) == len(self.names):
            return
        if self._has_races:
            time.sleep(max(0, self._game_ended_at + REST - time.monotonic()))
        patience = min(PATIENCE, self.timeout)
        deadline = time.monotonic() + patience
        while missing := self._missing():
            try:
                self._seats[missing[0]] = self._take_seat(self.names[missing[0]], patience)
            except (OSError, WebSocketException) as error:
                if time.monotonic() >= deadline:
                    why = self._explain(error)
                    raise Failure(f"no seat at {self.url} after {patience:g} s: {why}") from None
                time.sleep(RETRY)

    def receive(self, timeout: float) -> Snapshot | GameOver | None:
        """The next message, or None if there is none in time."""
        deadline = time.monotonic() + timeout
        *others, newest = self._seats
        while True:
            data = self._read(newest, min(RETRY, deadline - time.monotonic()))
            message = None if data is None else protocol.read_reply(data)
            if isinstance(message, Setup):  # the server's own player is moved to the other seat
                self._seats[newest].player = message.player_id - 1
            if isinstance(message, GameOver):
                self._game_ended_at = time.monotonic()
            if isinstance(message, Snapshot | GameOver):
                return message
            for index in others:
                while self._read(index, 0) is not None:
                    pass
            if time.monotonic() >= deadline:
                return None

    def send(self, player: int, action: int) -> None:
        if (index := self.holders().get(player)) is not None:
            self._write(index, protocol.move_request(action))

    def direct(self, direction: Heading | Stop) -> None:
        if self.takes_directions:
            self._write(next(reversed(self._seats)), direction.model_dump_json())

    def abandon(self) -> None:
        """Give up a seat, which is the only way to end a game early."""
        if len(self._seats) == len(self.names):
            self._seats.popitem()[1].socket.close()

    def close(self) -> None:
        while self._seats:
            self._seats.popitem()[1].close()

    def _take_seat(self, name: str, patience: float) -> _Seat:
        with contextlib.ExitStack() as unless_seated:
            opening = connect(
                self.url,
                proxy=None,
                compression=None,
                open_timeout=patience,
                close_timeout=0.5,
                max_queue=1024,
                logger=protocol.SOCKET_LOG,
            )
            socket = unless_seated.enter_context(opening)
            servers = socket.response.headers.get_all("Server") if socket.response else []
            self._has_races = protocol.BUILT_IN not in servers
            extras = {"name": name[: protocol.MAX_NAME], **self._extras}
            socket.send(json.dumps({"client": "agent", **({} if self._has_races else extras)}))
            setup = protocol.read_reply(socket.recv(patience))
            if not isinstance(setup, Setup):
                raise Failure(f"{self.url} is not a game backend: it did not answer with 'setup'")
            unless_seated.pop_all()
        self.takes_directions = setup.replays
        if (ousted := self.holders().get(setup.player_id - 1)) is not None:
            self._seats.pop(ousted).socket.close()  # the server had already let it go
        return _Seat(socket, setup.player_id - 1)

    def _write(self, index: int, data: str) -> None:
        with contextlib.suppress(ConnectionClosed):  # `receive` reports it
            self._seats[index].socket.send(data)

    def _read(self, index: int, timeout: float) -> str | bytes | None:
        try:
            return self._seats[index].socket.recv(max(0, timeout))
        except TimeoutError:
            return None
        except ConnectionClosed as closed:
            del self._seats[index]
            frame = closed.rcvd or closed.sent
            how = f"closed with code {frame.code} {frame.reason}" if frame else "dropped"
            raise Disconnected(f"the connection to {self.url} {how.strip()}") from None

    def _missing(self) -> list[int]:
        """The names with no seat, counting those whose connection has closed unnoticed."""
        for index in list(self._seats):
            if self._seats[index].socket.state is not State.OPEN:
                self._seats.pop(index).socket.close()
        return [index for index in range(len(self.names)) if index not in self._seats]

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ConnectionRefusedError):
            return "nothing is listening there; start the backend, or `uttt serve`"
        if isinstance(error, TimeoutError):
            return "the server does not answer"
        if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == 1000:
            both = "this needs both seats, but another agent has one"
            return both if self._seats else "both seats are taken"
        return str(error)


def _checked_url(url: str) -> str:
    """Also takes `host:port`, and the viewer's `http://` address."""
    scheme, found, rest = str(url).strip().rpartition("://")
    tidied = f"{scheme.lower().replace('http', 'ws') if found else 'ws'}://{rest}"
    try:
        parse_uri(tidied).host.encode("idna")
    except (InvalidURI, ValueError):
        raise InputError(
            f"{short_repr(url)} is not an address like {protocol.DEFAULT_URL}"
        ) from None
    return tidied
