"""`review`: a verdict on each move of a game, and each player's mistakes over many games."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, TypeAlias

from pydantic import Field

from algorithms.options import Integer, parse
from algorithms.policies.registry import PolicySpec
from algorithms.solvers.oracle import Oracle
from trainers.evaluation.accuracy import STAGES, stage_of
from trainers.evaluation.judgements import DEFAULT_NODES, Judgement, judge, judge_game
from trainers.evaluation.players import Player
from trainers.workers import Workers
from trainers.workers.threads import sharing
from uttt_env.errors import InputError, short_repr
from uttt_env.games import as_board
from uttt_env.games.state import BoardState, GameState
from uttt_env.policy import Policy
from uttt_env.records import GameRecord
from uttt_env.ultimate.state import State
from uttt_env.user_code import blaming

# The least loss that earns each mark. Values run from -1 to 1, so 0.1 is five points of score.
THRESHOLDS = {"inaccuracy": 0.1, "mistake": 0.2, "blunder": 0.4}

_RETRY_SHARE = 8  # where one of a move's values is exact, the other gets an eighth more nodes

REVIEW_SIMULATIONS = 25_000

Counts: TypeAlias = dict[str, int]  # "moves", and each mark
_EARLY, _WHOLE = "early", "all"  # before the first of STAGES; a game that has no stages


def mark_of(value_before: float, value_after: float, proven: bool) -> str | None:
    """Both values are for the player who moved, and `proven` says that both are exact."""
    loss = value_before - value_after
    if proven:
        return "blunder" if loss > 0 else None
    return next((mark for mark in reversed(THRESHOLDS) if loss >= THRESHOLDS[mark]), None)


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
        opponent = _as_move(action, look(state.play(action)))
        if opponent.value > after.value:
            value = opponent.value if opponent.proven else min(before.value, opponent.value)
            return Judgement(value, proven=opponent.proven and value == 1, moves=(action,))
    return replace(after, proven=False)


def _as_move(action: int, later: Judgement) -> Judgement:
    """The judgement of the position after `action`, turned to the side that played it."""
    return Judgement(0 - later.value, later.proven, (action,))  # `-` would give -0.0


@dataclass(frozen=True)
class Review:
    record: GameRecord
    policy: str  # the name of the one that gave the estimates
    moves: tuple[ReviewedMove, ...]

    @property
    def decisive(self) -> ReviewedMove | None:
        """The last move that threw away a proven win or draw."""
        return next((move for move in reversed(self.moves) if move.proven and move.mark), None)

    def name(self, player: int) -> str:
        """The player's name in the record, or else X or O."""
        return dict(enumerate(self.record.players)).get(player, "XO"[player])


def review(
    record: GameRecord,
    policy: str | Policy | None = None,
    *,
    nodes: int = DEFAULT_NODES,
    seed: int = 0,
) -> Review:
    """Judge each move of a game, and mark the mistakes.

    The solver spends about `nodes` on exact values, from the end of the game backwards. `policy`
    estimates the rest: by default `az`, or `minimax` in the companion games.
    """
    if not isinstance(record, GameRecord):
        raise InputError(
            f"a review needs a GameRecord, as read_records gives, not {short_repr(record)}"
        )
    nodes = parse(Annotated[Integer, Field(ge=0, le=10**15)], nodes, "nodes")
    game = as_board(record.start).game
    if policy is None:
        policy = "az" if game == "uttt" else "minimax"
    player = Player.of(policy, seed, game, adjust=_for_review, in_process=True)
    with player.check_plays_anywhere("a review").open() as analyst, blaming(player.name):
        if not hasattr(analyst, "analyze"):
            raise InputError("a review needs a policy with an `analyze` method, which gives values")
        moves = list(review_moves(record, analyst, Oracle(), nodes))
    return Review(record, player.name, tuple(reversed(moves)))


def review_all(
    records: Iterable[GameRecord], policy: str | None, nodes: int, seed: int, workers: int | None
) -> Generator[Review, None, None]:
    """Each game's review in order, with `workers` games under way at once."""
    job = sharing(functools.partial(review, policy=policy, nodes=nodes, seed=seed))
    with Workers(workers) as pool:
        yield from pool.map(job, records)


def _for_review(spec: PolicySpec) -> PolicySpec:
    if spec.name == "az" and "seconds" not in spec.options:
        spec = replace(spec, options={"simulations": str(REVIEW_SIMULATIONS)} | spec.options)
    return spec.for_study()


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
