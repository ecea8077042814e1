"""What the tests of tournaments share."""

import csv

from uttt_env.records import read_records

SEARCH = "mcts:simulations=30"
THREE = (SEARCH, "random", "random")


def games_in(folder):
    return [(g.players, g.actions, g.winner) for g in read_records(folder / "games.jsonl")]


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}
