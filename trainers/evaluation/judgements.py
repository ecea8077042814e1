"""Judging positions: exactly where the solver reaches, and by a policy's search elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass

from algorithms.search.budget import Budget
from algorithms.solvers.oracle import Oracle
from uttt_env.errors import InputError
from uttt_env.games import as_board
from uttt_env.games.state import BoardState
from uttt_env.policy import Policy, analysis_of
from uttt_env.records import GameRecord
from uttt_env.ultimate.state import State

DEFAULT_NODES = 2_000_000  # for the solver, over a whole game
_LEAST_NODES = 2_000  # for each position, so that a short win is never missed


@dataclass(frozen=True)
class Judgement:
    value: float  # -1..1 for the mover
    proven: bool  # whether the value is exact
    moves: tuple[int, ...] = ()  # the best, and then any others that were searched, in order
    nodes: int = 0  # that the solver spent

    @property
    def action(self) -> int | None:
        """The best move, unless the game is over."""
        return self.moves[0] if self.moves else None


def judge(state: BoardState, policy: Policy, oracle: Oracle, nodes: int) -> Judgement:
    """The exact value if the solver finds it within `nodes`, and otherwise the policy's."""
    if state.is_over:
        return Judgement(state.outcome(state.to_move), proven=True)
    spent, (least, most) = 0, (-1, 1)
    if nodes and isinstance(state, State):
        solution = oracle.solve(state, Budget(nodes))
        if solution.value is not None and solution.action is not None:
            return Judgement(solution.value, True, (solution.action,), solution.nodes)
        spent, (least, most) = solution.nodes, solution.bounds
    analysis = analysis_of(policy, state)
    if analysis.value is None:
        raise InputError("a review needs a policy that gives values, such as az, mcts or minimax")
    shares, best = analysis.probabilities, analysis.action
    others = [action for action in state.legal_actions() if shares[action] and action != best]
    moves = (best, *sorted(others, key=lambda action: -shares[action]))
    return Judgement(min(max(analysis.value, least), most), False, moves, spent)


def judge_game(
    record: GameRecord, policy: Policy, oracle: Oracle, nodes: int = DEFAULT_NODES
) -> Iterator[tuple[int, Judgement]]:
    """Each position's ply and judgement, from the last to the first.

    In that order each proof finds the later ones in the oracle's table. A position may use half
    of the `nodes` that are left, so the solver soon gives way once it is out of its depth.
    """
    left = nodes
    for ply, state in reversed(list(enumerate(record.states()))):
        allowed = max(left // 2, min(nodes, _LEAST_NODES))
        judgement = judge(as_board(state), policy, oracle, allowed)
        left -= judgement.nodes
        yield ply, judgement
