"""A run under study, with the sample of its play that the modes share."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from algorithms.linear import LinearModel
from algorithms.options import Integer, Seed, Simulations, checked
from algorithms.tensor_files import BEST
from trainers.core.folder import evenly_spaced, numbered_files, saved_settings, trainer_of
from trainers.linear.selfplay import Decision, sample_games
from uttt_env.errors import InputError
from uttt_env.files import user_path
from uttt_env.games import state_class
from uttt_env.games.state import GameState


class NothingSaved(InputError):
    """The run did not keep what a mode needs."""


@dataclass(frozen=True)
class InterpretedRun:
    folder: Path
    trainer: str
    start: GameState
    position: GameState | None  # to trace
    games: int
    simulations: int
    seed: int

    @property
    def best(self) -> Path:
        return self.folder / BEST

    def checkpoints(self) -> dict[int, Path]:
        """By iteration, in order."""
        if not (found := numbered_files(self.folder)):
            raise NothingSaved(f"{self.folder} has no checkpoints; train with checkpoint_every=1")
        return found

    @functools.cached_property
    def model(self) -> LinearModel:
        return LinearModel.load(self.best, self.start.game)

    @functools.cached_property
    def decisions(self) -> list[Decision]:
        """Those with more than one option, from the linear policy's games against itself."""
        games = sample_games(self.model, self.start, self.games, self.seed)
        return [made for decisions, _ in games for made in decisions if len(made.chances) > 1]


@checked
def open_study(
    run: Path,
    *,
    position: str | None = None,
    games: Annotated[Integer, Field(ge=1, le=2000)] = 100,
    simulations: Simulations = 2000,
    seed: Seed = 0,
) -> InterpretedRun:
    folder = user_path(run)
    trainer = trainer_of(folder)
    if not (folder / BEST).exists():
        raise InputError(f"{folder} has not finished an iteration yet")
    settings = saved_settings(folder)
    rules = settings.get("rules", "standard")
    kind = state_class(settings.get("game", "uttt"))
    start = kind(rules[0] if rules and isinstance(rules, list) else rules)
    traced = None if position is None else kind.from_notation(position, start.rules)
    return InterpretedRun(folder, trainer, start, traced, games, simulations, seed)


def to_trace(states: list[GameState]) -> list[tuple[str, GameState]]:
    """An early, a middle and a late decision of a game, with their titles."""
    numbered = [(ply, at) for ply, at in enumerate(states, 1) if len(at.legal_actions()) > 1]
    chosen = evenly_spaced(numbered, 5)[1:-1] or numbered
    return [(f"Move {ply} of a game against itself", at) for ply, at in chosen]
