"""`review`: whole games, each with a policy and a solver set up for it."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from algorithms.options import Whole, parse
from algorithms.policies.registry import PolicySpec
from algorithms.solvers.oracle import Oracle
from algorithms.user_code import blaming
from trainers.matches.players import Player
from trainers.reviews.moves import ReviewedMove, review_moves
from trainers.reviews.positions import DEFAULT_NODES
from trainers.workers import Workers
from uttt_env.errors import InputError, shown
from uttt_env.games import as_board
from uttt_env.policy import Policy
from uttt_env.records import GameRecord

DEFAULT_SIMULATIONS = 25_000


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
        raise InputError(f"a review needs a GameRecord, as read_records gives, not {shown(record)}")
    nodes = parse(Annotated[Whole, Field(ge=0, le=10**15)], nodes, "nodes")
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
    with Workers(workers) as pool:
        yield from pool.map(lambda: _Reviewer(policy, nodes, seed), records)


@dataclass
class _Reviewer:
    policy: str | None
    nodes: int
    seed: int

    def run(self, record: GameRecord) -> Review:
        return review(record, self.policy, nodes=self.nodes, seed=self.seed)

    def close(self) -> None:
        """Each review closes its own policy."""


def _for_review(spec: PolicySpec) -> PolicySpec:
    if spec.name == "az" and "seconds" not in spec.options:
        spec = replace(spec, options={"simulations": str(DEFAULT_SIMULATIONS)} | spec.options)
    return spec.for_study()
