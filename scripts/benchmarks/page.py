"""The page's levels, and what its visitors cost the table."""

import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from websockets.sync.client import connect

from scripts.benchmarks import harness
from scripts.benchmarks.harness import ROOT, Figure, match
from trainers.backend import evaluate
from uttt_cli.web.levels import PAGE_GAMES
from uttt_cli.web.visitors import MAX_QUESTIONS, MAX_VISITORS

GAME = (
    "eb bb ba af fb bh hg gf fe eg gh ha ai ii ih hc ca ad dd dg gi if fh hb bf ea ag gd di ic cd"
)


def levels() -> Iterator[Figure]:
    for game, offer in PAGE_GAMES.items():
        for weaker, stronger in itertools.pairwise(offer.levels.values()):
            games = 6 if "seconds" in stronger else 100
            yield match(stronger, weaker, games, game=game, at_once=1)


def crowd() -> Iterator[Figure]:
    options = ["--port", "0", "--start-pause", "0", "--end-pause", "0"]
    command = [sys.executable, "-m", "uttt_cli", "serve", *options]
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(
            subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(server.kill)
        assert server.stdout
        url = server.stdout.readline().split()[-1]
        alone = _seconds_a_game(url)
        question = {"ask": "review", "game": "uttt", "moves": GAME.split()}
        visits = (connect(f"{url}/study", proxy=None, max_queue=None) for _ in range(MAX_VISITORS))
        sockets = list(map(stack.enter_context, visits))
        for socket, number in itertools.product(sockets, range(MAX_QUESTIONS)):
            socket.send(json.dumps({"id": number, **question}))
        while json.loads(sockets[0].recv())["type"] != "answer":
            pass
        crowded = _seconds_a_game(url)
        yield Figure(
            f"a game at the table, alone and with {MAX_VISITORS * MAX_QUESTIONS} reviews waiting",
            f"{1000 * alone:.0f} ms and {1000 * crowded:.0f} ms; the server's memory is "
            f"{harness.memory('VmHWM', server.pid) / 1e6:.0f} MB",
        )


def _seconds_a_game(url: str) -> float:
    ends: list[float] = []
    evaluate("random", url, "random", 60, progress=lambda _: ends.append(time.perf_counter()))
    return statistics.median(later - earlier for earlier, later in itertools.pairwise(ends))


def run() -> Iterator[Figure]:
    yield from levels()
    yield from crowd()
