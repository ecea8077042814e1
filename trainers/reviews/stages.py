"""Each player's mistakes over many games, by stage of the game."""

from collections.abc import Iterable
from typing import TypeAlias

from trainers.rating.accuracy import STAGES, stage_of
from trainers.reviews.games import Review
from trainers.reviews.marks import THRESHOLDS
from uttt_env.games.state import GameState
from uttt_env.ultimate.state import State

Counts: TypeAlias = dict[str, int]  # "moves", and each mark
_EARLY, _WHOLE = "early", "all"  # before the first of STAGES; a game that has no stages


def mistakes_by_stage(reviews: Iterable[Review]) -> dict[str, dict[str, Counts]]:
    """[player][stage], of the moves that the players chose. Without names they are X and O."""
    players: dict[str, dict[str, Counts]] = {}
    for review in reviews:
        for move, state in zip(review.moves, review.record.states(), strict=False):
            if not move.given:
                stages = players.setdefault(review.name(move.player), {})
                counts = stages.setdefault(_stage(state), dict.fromkeys(["moves", *THRESHOLDS], 0))
                counts["moves"] += 1
                if move.mark:
                    counts[move.mark] += 1
    return {
        name: {stage: stages[stage] for stage in (_EARLY, *STAGES, _WHOLE) if stage in stages}
        for name, stages in players.items()
    }


def _stage(state: GameState) -> str:
    return (stage_of(state) or _EARLY) if isinstance(state, State) else _WHOLE
