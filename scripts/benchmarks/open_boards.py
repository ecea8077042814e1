"""Whether a short run finds that X wins when won boards stay in play, as has been proven."""

import runpy
import tempfile
from collections.abc import Iterator

from algorithms import BatchSearch
from scripts.benchmarks.harness import EXAMPLES, Figure
from trainers.az.train import train_az
from uttt_env import States

ON_REQUEST = True
GAMES = 256


def run() -> Iterator[Figure]:
    game = runpy.run_path(str(EXAMPLES / "open_boards.py"))["OpenBoards"]
    with tempfile.TemporaryDirectory() as folder:
        status = train_az({"game": game, "time_limit": "3m", "eval.every": 0}, folder)
        search = BatchSearch(folder, 800, noise_fraction=0.25, threads=2)
    yield Figure("Training", f"{status.games:,} games in {status.seconds / 60:.1f} min")
    states = States.start(GAMES, game)
    found = search(states[:1], simulations=20_000, noise=False)
    first_move = states[0].move_name(found.actions[0])
    yield Figure("The start's value for X, and its move", f"{found.values[0]:+.2f}, {first_move}")
    for step in range(game.max_moves):
        states = states.play(search(states, seed=step).actions)
    results = ((states.outcomes(0) == outcome).sum() for outcome in (1, 0, -1))
    yield Figure("With root noise, X wins, draws and loses", ", ".join(map(str, results)))
