"""The built-in server: many games with nothing lost, and a crowd that cannot stall them."""

import asyncio
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from websockets.asyncio.client import ClientConnection, connect

import uttt_env
from scripts.benchmarks import harness
from scripts.benchmarks.harness import ROOT, Figure
from trainers.backend import Report, evaluate
from uttt_env.bridge import Server
from uttt_env.games.state import Observation
from uttt_env.records import GameRecord, read_records

GAMES = 1000
VIEWERS = 200
WATCHED_GAMES, WARM_UP_GAMES = 30, 5
NONSENSE = ("not json", "[" * 2000, '{"action": "move", "x": 4.0}', "null", " " * 20_000)


def run() -> Iterator[Figure]:
    yield many_games()
    yield from crowd()


def many_games() -> Figure:
    """Each choice is logged with the board that it was made for, and must turn up just there."""
    rng = random.Random(0)
    choices: list[tuple[int, int]] = []
    served: list[GameRecord] = []

    def policy(observation: Observation) -> int:
        action = rng.choice(observation["action_mask"].nonzero()[0].tolist())
        choices.append((hash(observation["observation"].tobytes()), action))
        return action

    server = Server(port=0, start_pause=0, end_pause=0, on_game=served.append)
    with server, tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        evaluate(policy, server.url, policy, GAMES, opening=0, out=folder)
        seconds = time.perf_counter() - started
        saved = list(read_records(Path(folder, "games.jsonl")))

    env, played, wrong_results = uttt_env.env("backend", illegal="raise"), [], 0
    for theirs, ours in zip(served, saved, strict=True):
        env.reset(options={"position": theirs.start})
        for action in theirs.actions:
            played.append((hash(env.last()[0]["observation"].tobytes()), action))
            env.step(action)
        is_same = env.position.winner == theirs.winner == ours.winner
        wrong_results += not (env.position.is_over and is_same and ours.actions == theirs.actions)
    wrong_moves = sum(one != two for one, two in itertools.zip_longest(choices, played))
    return Figure(
        f"{len(saved):,} games with pauses off",
        f"{wrong_moves} of {len(played):,} moves illegal, stale or lost; {wrong_results} results "
        f"unlike the env's; {len(played) / seconds:,.0f} moves a second",
    )


def crowd() -> Iterator[Figure]:
    options = ["--port", "0", "--start-pause", "0", "--end-pause", "0"]
    command = [sys.executable, "-m", "uttt_cli", "serve", *options]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield from asyncio.run(_watch(server.stdout.readline().split()[-1], server.pid))
        finally:
            server.kill()


async def _watch(url: str, server: int) -> list[Figure]:
    memory: list[float] = []
    sent = 0

    async def join(as_page: bool, max_queue: int = 16) -> ClientConnection:
        socket = await connect(url + "/viewer" * as_page, proxy=None, max_queue=max_queue)
        await socket.send(json.dumps({"client": "frontend"}))
        return socket

    async def read(socket: ClientConnection) -> None:
        async for _ in socket:
            pass

    async def babble(socket: ClientConnection) -> None:
        nonlocal sent
        while True:
            for message in NONSENSE * 10:
                await socket.send(message)
                sent += 1
            await asyncio.sleep(0.005)

    def measure(report: Report) -> None:
        memory.append(harness.memory("VmRSS", server) / 1e6)

    stuck = await join(as_page=False, max_queue=1)
    sockets = [await join(as_page=bool(number % 2)) for number in range(VIEWERS - 1)]
    readers = [asyncio.create_task(read(socket)) for socket in sockets]
    babbler = asyncio.create_task(babble(sockets[1]))
    report = await asyncio.to_thread(
        evaluate, "random", url, "random", WATCHED_GAMES, progress=measure
    )
    watching = sum(not reader.done() for reader in readers)
    babbler.cancel()
    for socket in stuck, *sockets:
        socket.transport.abort()
    await asyncio.gather(babbler, *readers, return_exceptions=True)

    before, after = memory[WARM_UP_GAMES], max(memory[WARM_UP_GAMES:])
    return [
        Figure(
            f"{VIEWERS} viewers, one never reading, and {sent:,} malformed messages",
            f"{report.total.games} games finished, {report.abandoned} abandoned, "
            f"{watching} viewers still reading",
        ),
        Figure(
            "the server's memory meanwhile",
            f"{before:.1f} MB after {WARM_UP_GAMES} games, then at most {after:.1f} MB",
        ),
    ]
