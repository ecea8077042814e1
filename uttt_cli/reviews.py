"""Reviewed games, as an object for JSON and as text."""

from collections.abc import Mapping, Sequence
from typing import Any

from trainers.outputs import format_table
from trainers.reviews.games import Review
from trainers.reviews.marks import THRESHOLDS
from trainers.reviews.moves import ReviewedMove
from trainers.reviews.stages import mistakes_by_stage
from uttt_cli.games import summary

_RESULTS = {1.0: "win", 0.0: "draw", -1.0: "loss"}


def as_object(reviews: Mapping[int, Review]) -> dict[str, Any]:
    games = [_game_object(number, review) for number, review in reviews.items()]
    return {"games": games, "players": mistakes_by_stage(reviews.values())}


def _game_object(number: int, review: Review) -> dict[str, Any]:
    record = review.record
    return {
        "number": number,
        "game": record.start.game,
        "rules": record.start.rules,
        "start": record.start.notation(),
        "players": record.players,
        "winner": record.winner,
        "ending": record.ending,
        "policy": review.policy,
        "decisive": review.decisive and review.decisive.number,
        "moves": [vars(move) | {"proven": move.proven, "mark": move.mark} for move in review.moves],
    }


def as_text(reviews: Mapping[int, Review], all_moves: bool) -> str:
    """A table of moves for one game. Of several, a verdict on each and a table of the players."""
    parts = []
    for number, review in reviews.items():
        lines = [f"Game {number}: {summary(review.record)}"]
        listed = [move for move in review.moves if all_moves or (move.mark and len(reviews) == 1)]
        if listed:
            lines += ["", _move_table(listed), ""]
        parts.append("\n".join([*lines, _verdict(review)]))
    if len(reviews) > 1:
        parts.append(_player_table(list(reviews.values())))
    return "\n\n".join(parts)


def _move_table(moves: Sequence[ReviewedMove]) -> str:
    rows = [
        [
            f"{move.number}.",
            f"{'XO'[move.player]} {move.move}",
            move.best,
            _value(move.value_before, move.proven_before),
            _value(move.value_after, move.proven_after),
            "(given)" if move.given else move.mark or "",
        ]
        for move in moves
    ]
    return format_table([["", "Move", "Best", "Before", "After", "Mark"], *rows], "><<>><")


def _player_table(reviews: Sequence[Review]) -> str:
    rows = [
        [name, stage, *map(str, counts.values())]
        for name, stages in mistakes_by_stage(reviews).items()
        for stage, counts in stages.items()
    ]
    return format_table(
        [["Player", "Stage", "Moves", *map(str.title, THRESHOLDS)], *rows], "<<>>>>"
    )


def _verdict(review: Review) -> str:
    if not review.moves:
        return "There is no move to review."
    estimated = [move.number for move in review.moves if not move.proven]
    first_exact = max(estimated, default=0) + 1
    sentences = [f"Exact from move {first_exact}."] if first_exact <= len(review.moves) else []
    if move := review.decisive:
        sentences.append(
            f"{'XO'[move.player]} threw away a proven {_RESULTS[move.value_before]} with "
            f"{move.number}. {move.move}; {move.best} keeps it."
        )
    else:
        marks = sum(bool(move.mark) for move in review.moves)
        sentences.append(f"Moves marked: {marks}." if marks else "No mistake was found.")
    return " ".join(sentences)


def _value(value: float, is_proven: bool) -> str:
    return _RESULTS[value] if is_proven else f"{value:+z.2f}"
