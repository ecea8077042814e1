"""From the judgements of a game's positions to a verdict on each of its moves."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from algorithms.solvers.oracle import Oracle
from trainers.reviews.marks import mark_of
from trainers.reviews.positions import DEFAULT_NODES, Judgement, judge, judge_game
from uttt_env.games import as_board
from uttt_env.games.state import BoardState
from uttt_env.policy import Policy
from uttt_env.records import GameRecord

_RETRY_SHARE = 8  # where one of a move's values is exact, the other gets an eighth more nodes


@dataclass(frozen=True)
class ReviewedMove:
    """Values run from -1 to 1, and are for the player who moved."""

    number: int  # from 1
    player: int
    move: str
    best: str
    value_before: float
    value_after: float
    proven_before: bool
    proven_after: bool
    given: bool  # whether it was part of a set opening, and so not the player's choice

    @property
    def proven(self) -> bool:
        """Whether both values are exact."""
        return self.proven_before and self.proven_after

    @property
    def mark(self) -> str | None:
        if self.given or self.move == self.best:
            return None
        return mark_of(self.value_before, self.value_after, self.proven)


def review_moves(
    record: GameRecord, policy: Policy, oracle: Oracle, nodes: int = DEFAULT_NODES
) -> Iterator[ReviewedMove]:
    """Each move's review, from the last to the first."""
    states = [as_board(state) for state in record.states()]
    look = functools.partial(judge, policy=policy, oracle=oracle)
    for (_, later), (ply, before) in itertools.pairwise(judge_game(record, policy, oracle, nodes)):
        state, action = states[ply], record.actions[ply]
        after = _as_move(action, later)
        if before.proven and (before.action == action or before.value == -1):
            after = replace(before, moves=(action,))  # the same proof covers it
        elif before.proven and not after.proven:  # the table may now hold most of its proof
            after = _as_move(action, look(states[ply + 1], nodes=nodes // _RETRY_SHARE))
        if after.proven and after.value == (before.value if before.proven else 1):
            before = after  # no move can be better
        elif not before.proven and mark_of(before.value, after.value, proven=False):
            allowed = nodes // _RETRY_SHARE if after.proven else 0
            before = _second_look(state, before, after, functools.partial(look, nodes=allowed))
        yield ReviewedMove(
            number=ply + 1,
            player=state.to_move,
            move=state.move_name(action),
            best=state.move_name(before.moves[0]),
            value_before=before.value,
            value_after=after.value,
            proven_before=before.proven,
            proven_after=after.proven,
            given=ply < record.opening,
        )


def _second_look(
    state: BoardState, before: Judgement, after: Judgement, look: Callable[[BoardState], Judgement]
) -> Judgement:
    """`before`, once the best move that was not played has been searched as the played one was.

    A search one ply further on may see trouble that every move leads to. So a loss counts only as
    far as both searches agree that another move avoids it.
    """
    action = next((each for each in before.moves if each != after.action), None)
    if action is not None:
        rival = _as_move(action, look(state.play(action)))
        if rival.value > after.value:
            value = rival.value if rival.proven else min(before.value, rival.value)
            return Judgement(value, proven=rival.proven and value == 1, moves=(action,))
    return replace(after, proven=False)


def _as_move(action: int, later: Judgement) -> Judgement:
    """The judgement of the position after `action`, turned to the side that played it."""
    return Judgement(0 - later.value, later.proven, (action,))  # `-` would give -0.0
