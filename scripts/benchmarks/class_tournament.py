"""A class's tournament of agents that take no time: its own time, and its processes' memory."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmarks.harness import Figure

ON_REQUEST = True
AGENT = """
import random

class Agent:
    async def deliberate(self, board, macro_board, active_macro, valid_actions):
        return random.choice(valid_actions)
"""


def family_memory(process: int) -> int:
    """The resident bytes of a process and all below it. A shared page counts for each."""
    found = {}  # a process -> its parent, and its pages
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # it has just ended
            fields = file.read_text().rpartition(") ")[2].split()
            found[int(file.parent.name)] = int(fields[1]), int(fields[21])

    def pages(root: int) -> int:
        children = [child for child, (parent, _) in found.items() if parent == root]
        return found.get(root, (0, 0))[1] + sum(map(pages, children))

    return 4096 * pages(process)


def cost(agents: int, games: int) -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "handins").mkdir()
        for number in range(agents):
            Path(folder, "handins", f"student-{number:03}.py").write_text(AGENT)
        command = [sys.executable, "-m", "uttt_cli", "tournament", "handins", "--out", "results"]
        command += ["--games", str(games), "--workers", "2"]
        started, peak = time.perf_counter(), 0
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, family_memory(process.pid))
                time.sleep(0.5)
        seconds = time.perf_counter() - started
        records = Path(folder, "results", "games.jsonl").read_text()
        played = records.count('"ending":"normal"')
    what = f"{agents} agents, {games} games a match, two workers"
    return Figure(what, f"{played:,} games in {seconds:.0f} s and {peak / 1e9:.2f} GB")


def run() -> Iterator[Figure]:
    yield cost(30, 10)
    yield cost(200, 2)
