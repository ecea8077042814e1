"""The rungs of a ladder, with their ratings: fixed for uttt, and for any other game fitted once."""

import contextlib
import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path

import pydantic

from trainers.evaluation.openings import default_plies
from trainers.evaluation.play import play_match
from trainers.evaluation.players import Player
from trainers.evaluation.statistics import MatchScore, Ratings
from trainers.workers import Workers
from uttt_env.errors import InputError
from uttt_env.files import make_folder, write_atomically
from uttt_env.formats import Format
from uttt_env.games.state import BoardState, GameState

_log = logging.getLogger(__name__)

# Published ratings rest on these. A change of any rung, or of its Elo, needs a new version.
VERSION = 1
_AZ = "az:checkpoint=packaged-v1,contempt=0,simulations"
RUNGS = {
    "random": 0,
    "mcts:simulations=4": 195,
    "mcts:simulations=12": 329,
    "mcts:simulations=32": 536,
    "mcts:simulations=100": 788,
    "mcts:simulations=300": 1072,
    "mcts:simulations=800": 1280,
    "heuristic:simulations=800": 1456,
    f"{_AZ}=0": 1588,
    f"{_AZ}=8": 1759,
    f"{_AZ}=32": 1912,
    f"{_AZ}=128": 2068,
    f"{_AZ}=800": 2255,
    f"{_AZ}=6400": 2398,
}

FORMAT = Format("uttt-ladder", version=1)
_SIMULATIONS = (4, 16, 64, 256, 1024, 4096)  # of `mcts`, in the ladder of another board game
_GAMES = {1: 200, 2: 100}  # by how many rungs apart the two are
_HIDDEN_SIMULATIONS, _HIDDEN_GAMES = (4, 16), {1: 60, 2: 30}  # its search is far slower
_MAX_BYTES = 10_000
_Elos = pydantic.TypeAdapter(dict[str, pydantic.StrictInt])


def rungs_for(start: GameState, workers: Workers) -> dict[str, int]:
    """Each rung's spelling and its Elo. A fit is seeded, so it is kept only to save its time."""
    if start.game == "uttt":
        return RUNGS
    is_board = isinstance(start, BoardState)
    budgets, games = (_SIMULATIONS, _GAMES) if is_board else (_HIDDEN_SIMULATIONS, _HIDDEN_GAMES)
    rungs = ["random", *(f"mcts:simulations={simulations}" for simulations in budgets)]
    path = ladders_folder() / f"{start.game}.json"
    with contextlib.suppress(InputError, pydantic.ValidationError):  # none, or a damaged one
        if list(elos := _Elos.validate_python(FORMAT.read(path, _MAX_BYTES).get("rungs"))) == rungs:
            return elos

    _log.warning("fitting a ladder for %s, which is done once", start.game)
    scores = matches_between(rungs[::-1], start, games, workers)
    fit = Ratings(len(rungs), scores)  # relative to the last
    elos = dict(zip(rungs, map(round, (fit.elos - fit.elos[-1])[::-1].tolist()), strict=True))
    with contextlib.suppress(InputError, OSError):  # with no folder to write to, it is fitted again
        make_folder(path.parent)
        write_atomically(path, json.dumps(FORMAT.header | {"rungs": elos}) + "\n")
    return elos


def own_scale(game: str) -> str:
    return f"The scale is {game}'s own, with random at 0. It says nothing of any other game."


def ladders_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "uttt-env", "ladders")


def matches_between(
    rungs: list[str], start: GameState, games: Mapping[int, int], workers: Workers
) -> dict[tuple[int, int], MatchScore]:
    """`rungs` go from the top, and `games` by their gap. The top one is slow, and plays a third."""
    players, scores = [Player.of(rung, game=start.game) for rung in rungs], {}
    for upper in reversed(range(len(rungs))):
        for gap, count in games.items():
            if (lower := upper + gap) < len(rungs):
                pair, size = (players[upper], players[lower]), count if upper else count // 3
                seed, plies = 100 * upper + gap, default_plies(start)
                scores[upper, lower] = play_match(*pair, start, size, seed, workers, plies)
    return scores
