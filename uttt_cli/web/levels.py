"""The games that the page offers, and the policies that play and analyse them there."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from algorithms.policies.registry import PolicySpec
from trainers.evaluation.players import Player
from trainers.evaluation.review import REVIEW_SIMULATIONS
from uttt_env.policy import AnyPolicy, Policy

_AZ = "az:memory=64M"


@dataclass(frozen=True)
class AnalysisBudget:
    """Spent on each of a position's best moves, in one round of its analysis."""

    policy: str
    nodes: int = 0  # for the solver


@dataclass(frozen=True)
class PageGame:
    title: str
    levels: dict[str, str]  # from a name to a policy, weakest first
    default_level: str  # for someone who has not chosen
    reviewer: str
    rounds: tuple[AnalysisBudget, ...]
    exact_values: tuple[int, ...] = ()  # those that its policies give only for a forced result


PAGE_GAMES = {
    "uttt": PageGame(
        title="Ultimate",
        levels={
            "Beginner": "random",
            "Easy": "mcts:simulations=15",
            "Casual": "mcts:simulations=80",
            "Steady": "mcts:simulations=500",
            "Strong": f"{_AZ},simulations=1",
            "Expert": f"{_AZ},simulations=20",
            "Master": f"{_AZ},simulations=500",
            "Full strength": f"{_AZ},seconds=1",
        },
        default_level="Easy",
        reviewer=f"{_AZ},simulations={REVIEW_SIMULATIONS}",
        rounds=(
            AnalysisBudget(f"{_AZ},simulations=1500", 2_000),
            AnalysisBudget(f"{_AZ},simulations={REVIEW_SIMULATIONS}", 50_000),
            AnalysisBudget(f"{_AZ},simulations=100000", 200_000),
        ),
    ),
    "tictactoe": PageGame(
        title="Tic-tac-toe",
        levels={"Beginner": "random", "Casual": "minimax:depth=2", "Perfect": "minimax"},
        default_level="Perfect",
        reviewer="minimax",
        rounds=(AnalysisBudget("minimax"),),
        exact_values=(-1, 0, 1),
    ),
    "isolation": PageGame(
        title="Isolation",
        levels={
            "Beginner": "random",
            "Casual": "minimax:depth=1",
            "Strong": "minimax:depth=4",
            "Full strength": "minimax:seconds=1",
        },
        default_level="Casual",
        reviewer="minimax",
        rounds=(AnalysisBudget("minimax:depth=3"), AnalysisBudget("minimax")),
        exact_values=(-1, 1),
    ),
}


def own_policies(
    spellings: Iterable[str | None], seed: int, stack: contextlib.ExitStack
) -> tuple[dict[str, AnyPolicy], dict[str, Policy]]:
    """The opponents and the analysts among a user's policies, open as long as `stack`.

    They go by their labels. A spelling may hold a path, so one with no label goes by its kind.
    """
    opponents: dict[str, AnyPolicy] = {}
    analysts: dict[str, Policy] = {}
    for spelling in dict.fromkeys(filter(None, spellings)):
        player = Player.of(spelling, seed, in_process=True)
        if player.spec.name in ("human", "engine"):  # which cannot take over any position
            continue
        label = player.spec.label or f"Your {player.spec.name}"
        while label in opponents or label in PAGE_GAMES["uttt"].levels:
            label += " (2)"
        opponents[label] = stack.enter_context(player.open())
        if hasattr(opponents[label], "analyze") and player.spec.name != "random":
            adviser = Player.of(spelling, seed, adjust=PolicySpec.for_study, in_process=True)
            analysts[label] = stack.enter_context(adviser.open())
    return opponents, analysts
