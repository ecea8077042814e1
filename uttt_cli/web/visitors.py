"""Those who play and analyse on the page, away from the table: their questions, in turn."""

import asyncio
import json
import logging
import threading
import time
from pathlib import Path
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from uttt_cli.web.api import PageApi
from uttt_env.bridge.server.analysis import Scheduler
from uttt_env.bridge.server.connections import requests, send
from uttt_env.errors import InputError

MAX_VISITORS = 64
MAX_QUESTIONS = 4  # that one visitor may have open
RATE = 30.0  # questions a second, for each visitor
BURST = 120
_QUESTION_SIZE = 1000  # characters; a longer pasted text counts as several questions

_log = logging.getLogger(__name__)


class Visitors:
    """One thread searches for them all, a step for each open question in turn.

    Another answers what needs no search, so that a move appears however busy the first is.
    """

    files = Path(__file__).with_name("static")

    def __init__(self, api: PageApi) -> None:
        self._api = api
        self._searcher = Scheduler("search", stoppable=True)
        self._reader = Scheduler("read", stoppable=True)
        self._sockets: set[ServerConnection] = set()
        self._is_table_in_use = False

    def tell_of_table(self, is_in_use: bool) -> None:
        if is_in_use != self._is_table_in_use:
            self._is_table_in_use = is_in_use
            send(self._sockets, {"type": "table", "in_use": is_in_use})

    async def attend(self, socket: ServerConnection) -> None:
        if len(self._sockets) >= MAX_VISITORS:
            await socket.close(CloseCode.TRY_AGAIN_LATER, "too many visitors")
            return
        self._sockets.add(socket)
        answering: dict[int, asyncio.Task[None]] = {}  # by the number that the visitor gave
        try:
            send([socket], {"type": "offer", **self._api.offer()})
            send([socket], {"type": "table", "in_use": self._is_table_in_use})
            await self._listen(socket, answering)
        finally:
            self._sockets.remove(socket)
            for task in answering.values():
                task.cancel()

    def close(self) -> None:
        for thread in (self._searcher, self._reader):
            thread.close()

    async def _listen(
        self, socket: ServerConnection, answering: dict[int, asyncio.Task[None]]
    ) -> None:
        allowance = _Allowance()
        async for question in requests(socket):
            if type(number := question.pop("id", None)) is not int:
                continue
            if number in answering:
                answering.pop(number).cancel()
            for done in [each for each, task in answering.items() if task.done()]:
                del answering[done]
            if question.get("ask") == "nothing":
                continue
            cost = 1 + len(str(question.get("text"))) // _QUESTION_SIZE
            if len(answering) >= MAX_QUESTIONS or not allowance.take(min(cost, BURST)):
                send([socket], {"type": "busy", "id": number})
            else:
                answering[number] = asyncio.create_task(self._answer(socket, number, question))

    async def _answer(
        self, socket: ServerConnection, number: int, question: dict[str, Any]
    ) -> None:
        stop, loop = threading.Event(), asyncio.get_running_loop()
        thread = self._searcher if self._api.needs_search(question) else self._reader
        answers = self._api.answer(question, stop)
        try:
            while (answer := await loop.run_in_executor(thread, next, answers, None)) is not None:
                if answer:
                    await socket.send(json.dumps({"type": "answer", "id": number, **answer}))
            send([socket], {"type": "done", "id": number})
        except InputError as error:
            send([socket], {"type": "error", "id": number, "error": str(error)})
        except ConnectionClosed:
            pass
        except Exception:
            _log.exception("a question from the page could not be answered")
            send([socket], {"type": "error", "id": number, "error": "the server failed"})
        finally:
            stop.set()


class _Allowance:
    """A token bucket."""

    def __init__(self) -> None:
        self._tokens, self._filled_at = float(BURST), time.monotonic()

    def take(self, tokens: int) -> bool:
        now = time.monotonic()
        self._tokens = min(BURST, self._tokens + RATE * (now - self._filled_at))
        self._filled_at = now
        is_allowed = self._tokens >= tokens
        self._tokens -= tokens * is_allowed
        return is_allowed
