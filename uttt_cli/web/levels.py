"""The games that the page offers, and the policies that play and analyse them there."""

from dataclasses import dataclass

from trainers.evaluation.review import REVIEW_SIMULATIONS

_AZ = "az:memory=64M"
_ANALYST = f"{_AZ},contempt=0"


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
        reviewer=f"{_ANALYST},simulations={REVIEW_SIMULATIONS}",
        rounds=(
            AnalysisBudget(f"{_ANALYST},simulations=1500", 2_000),
            AnalysisBudget(f"{_ANALYST},simulations={REVIEW_SIMULATIONS}", 50_000),
            AnalysisBudget(f"{_ANALYST},simulations=100000", 200_000),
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
