"""The AEC environment's moves a second, and how long it and a bot take to start."""

import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import pettingzoo

import uttt_env
from scripts.benchmarks.harness import Figure, rates, ratio

FIRST_STEP = "import uttt_env; env = uttt_env.env(); env.reset(); env.last(); env.step(40)"


def usual_loop(env: Any, at_least: int) -> float:
    moves = 0
    while moves < at_least:
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(observation["action_mask"].argmax())
                moves += 1
    return moves


def start_python(*arguments: str, typed: str = "") -> float:
    command = [sys.executable, *arguments]
    subprocess.run(command, input=typed, text=True, capture_output=True, check=True)
    return 1


def run() -> Iterator[Figure]:
    ours, theirs = uttt_env.env(), pettingzoo.make("aec", "classic/tictactoe-v3")
    usual_loop(ours, 1)
    moves = rates(lambda: usual_loop(ours, 50_000), lambda: usual_loop(theirs, 3000))
    yield ratio("Moves a second, to PettingZoo's tic-tac-toe", moves[0], moves[1])

    opening = "-1 -1\n81\n" + "".join(f"{row} {col}\n" for row in range(9) for col in range(9))
    jobs = (
        lambda: start_python("-c", FIRST_STEP),
        lambda: start_python("-c", "import pettingzoo, numba"),
        lambda: start_python("-m", "uttt_cli", "bot", "az:seconds=0.08", typed=opening),
    )
    first_step, imports, bot = (1 / rate for rate in rates(*jobs, clock=time.perf_counter))
    yield Figure("uttt bot az: starting, answering once and leaving", f"{bot:.2f} s")
    yield Figure(
        "Import to first step, to importing pettingzoo and numba",
        f"{first_step / imports:.2f}× ({first_step:.2f} s against {imports:.2f} s)",
    )
