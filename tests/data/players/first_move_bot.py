"""A CodinGame bot that plays the first move on offer. Its argument picks a way to misbehave."""

import os
import subprocess
import sys
import time
from pathlib import Path

mode = sys.argv[1] if len(sys.argv) > 1 else ""
if mode == "hang":
    helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    with Path(sys.argv[2]).open("a") as file:
        print(os.getpid(), helper.pid, file=file)
if mode == "linger":
    Path(sys.argv[2]).write_text(str(os.getpid()))
    print("0 0", flush=True)
    time.sleep(600)
if mode == "slow-start":
    time.sleep(0.7)

for turn in range(81):
    last = input()
    moves = [input() for _ in range(int(input()))]
    if mode == "log":
        with Path(sys.argv[2]).open("a") as file:
            print(last, len(moves), file=file)
    if mode == "hang" and turn:
        time.sleep(600)
    if mode == "crash":
        sys.exit("out of ideas")
    if mode == "chatty":
        print("thinking " * 20_000, file=sys.stderr)
        print(f"\r\n {moves[0]} good luck\r", flush=True)
    elif mode == "flood":
        print("1" * 1_000_000, end="", flush=True)
    else:
        print("pass" if mode == "nonsense" else moves[0], flush=True)
