"""The matches against fixed opponents that every trainer logs under `eval/`."""

from collections.abc import Sequence
from typing import Protocol

from trainers.matches.pairings import OPENING_PLIES
from trainers.matches.play import play_match
from trainers.matches.players import Player
from trainers.runs.dashboard import Entries
from trainers.workers import Workers
from uttt_env.games.state import GameState

_SEED = 0  # the same openings every time, for smoother curves


class EvalSettings(Protocol):
    @property
    def games(self) -> int: ...

    @property
    def opponent_simulations(self) -> int: ...


def against_yardsticks(
    ours: Player,
    names: Sequence[str],
    start: GameState,
    settings: EvalSettings,
    workers: Workers,
    group: int = 1,
    plies: int = OPENING_PLIES,
) -> Entries:
    entries = Entries()
    for name in names:
        spec = name if name == "random" else f"{name}:simulations={settings.opponent_simulations}"
        yardstick = Player.of(spec, game=start.game)
        score = play_match(ours, yardstick, start, settings.games, _SEED, workers, group, plies)
        entries |= {f"eval/elo_vs_{name}": score.elo, f"eval/score_vs_{name}": score.score}
    return entries
