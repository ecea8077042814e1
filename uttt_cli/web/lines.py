"""A position's best few moves, each with its value and the play that follows it."""

import functools
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np

from algorithms.solvers.oracle import Oracle
from trainers.evaluation.judgements import Judgement, judge
from uttt_env.games.state import BoardState
from uttt_env.policy import Analysis, Policy, StateOrObservation, analysis_of

LINES = 3
_PLIES = 10


@dataclass(frozen=True)
class Line:
    value: float  # for the player who makes its first move
    proven: bool
    actions: tuple[int, ...]


def best_lines(
    state: BoardState, policy: Policy, oracle: Oracle, nodes: int
) -> Generator[dict[str, Any], None, tuple[Judgement, list[Line]]]:
    """The position's judgement, and its lines from the best down. It pauses between searches."""
    policy = _Remembering(policy)
    judgement, lines = judge(state, policy, oracle, nodes), []
    most = judgement.value if judgement.proven else 1
    for action in _candidates(state, judgement, policy.analyze(state)):
        yield {}
        child = state.play(action)
        reply = judge(child, policy, oracle, nodes)
        actions = (action, *_continuation(child, reply, policy, oracle, nodes))
        lines.append(Line(min(-reply.value, most), reply.proven or most == -1, actions[:_PLIES]))
    best, *_ = lines = sorted(lines, key=lambda line: -line.value)[:LINES]
    if not judgement.proven:
        judgement = Judgement(best.value, best.proven and best.value == 1)
    return judgement, lines


class _Remembering(Policy):
    """So that asking for a line does not repeat the search that gave its value."""

    def __init__(self, policy: Policy) -> None:
        self._analyze = functools.cache(functools.partial(_full_analysis, policy))

    def analyze(self, state: StateOrObservation) -> Analysis:
        return self._analyze(state)  # type: ignore[arg-type]


def _full_analysis(policy: Policy, state: BoardState) -> Analysis:
    """A user's `analyze` may return any object with an action, a value and probabilities."""
    found = policy.analyze(state)
    return found if isinstance(found, Analysis) else analysis_of(policy, state)


def _candidates(state: BoardState, judgement: Judgement, analysis: Analysis) -> list[int]:
    """The move judged best, then those that a tree search favours, or all for another search."""
    actions = state.legal_actions()
    if analysis.action_values is not None:
        shares, values = analysis.probabilities, np.nan_to_num(analysis.action_values, nan=-1)
        actions = sorted(actions, key=lambda action: (-shares[action], -values[action]))[:LINES]
    return list(dict.fromkeys([judgement.moves[0], *actions]))


def _continuation(
    state: BoardState, judgement: Judgement, policy: Policy, oracle: Oracle, nodes: int
) -> list[int]:
    """The solver's moves for as long as it has proofs, and then the search's."""
    actions: list[int] = []
    while judgement.action is not None and len(actions) < _PLIES:
        if not judgement.proven:
            return [*actions, *policy.analyze(state).line]
        actions.append(judgement.action)
        state = state.play(judgement.action)
        judgement = judge(state, policy, oracle, nodes)
    return actions
