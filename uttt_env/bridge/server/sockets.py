"""Reading from clients and writing to them, so that none can hold up the others."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast

from uttt_env.bridge import protocol

MAX_BACKLOG = 1 << 18  # bytes that a client may leave unread


async def requests(socket: ServerConnection) -> AsyncIterator[dict[str, Any]]:
    async for data in socket:
        yield protocol.read_request(data)
        await asyncio.sleep(0)  # reading what is already queued never lets anyone else run


def send(sockets: Iterable[ServerConnection], message: dict[str, Any]) -> None:
    """Never waits. A client that has fallen too far behind is cut off instead."""
    keeping_up = []
    for socket in sockets:
        if socket.transport.get_write_buffer_size() > MAX_BACKLOG:
            socket.transport.abort()
        elif not socket.transport.is_closing():
            keeping_up.append(socket)
    broadcast(keeping_up, json.dumps(message))
