"""`PageStudy`: the answers to the page, which `uttt serve` hands to its server."""

import functools
import random
import threading
from collections.abc import Iterator
from typing import Any

from algorithms.policies.registry import make_policy
from algorithms.search.budget import cancellable
from algorithms.solvers.oracle import Oracle
from trainers.reviews.moves import review_moves
from trainers.reviews.positions import DEFAULT_NODES
from trainers.studying import games, questions
from trainers.studying.levels import OFFERS
from trainers.studying.lines import best_lines
from uttt_env.errors import unknown
from uttt_env.games import board_class
from uttt_env.games.state import BoardState
from uttt_env.policy import playable_state
from uttt_env.records import GameRecord

Answers = Iterator[dict[str, Any]]
_NODES_A_MOVE = 50_000  # for the solver, in the review of a few moves


class PageStudy:
    """Its policies and the solver's tables are made when first needed, and shared by all."""

    def __init__(self, seed: int = 0) -> None:
        self._seeds = random.Random(seed)
        self._policy = functools.cache(lambda spec, game: make_policy(spec, seed, game))
        self._oracle = functools.cache(lambda rules: Oracle())

    def offer(self) -> dict[str, Any]:
        return {
            "games": {
                game: {
                    "title": offer.title,
                    "rules": board_class(game).rule_sets,
                    "levels": list(offer.levels),
                    "level": offer.level,
                }
                for game, offer in OFFERS.items()
            }
        }

    def needs_search(self, question: dict[str, Any]) -> bool:
        return question.get("ask") in questions.SEARCHES

    def answer(self, question: dict[str, Any], stop: threading.Event) -> Answers:
        answers = self._answers(question)
        # Other questions use the thread between steps, so each step names its own `stop`.
        while (answer := cancellable(stop)(next)(answers, None)) is not None:
            yield answer

    def _answers(self, message: dict[str, Any]) -> Answers:
        match question := questions.read_question(message):
            case questions.Positions():
                yield games.positions_of(question.record())
            case questions.Read():
                yield games.read_games(question)
            case questions.Write():
                yield games.write_game(question)
            case questions.Move():
                yield self._move(question.last_state(), question.level)
            case questions.BestLines():
                yield from self._analysis(playable_state(question.last_state(), question.game))
            case questions.Review():
                yield from self._review(question.record())

    def _move(self, state: BoardState, level: str) -> dict[str, Any]:
        levels = OFFERS[state.game].levels
        if level not in levels:
            raise unknown("level", level, levels)
        policy = self._policy(levels[level], state.game)
        policy.reset(self._seeds.getrandbits(32))
        return {"move": state.move_name(policy(state))}

    def _analysis(self, state: BoardState) -> Answers:
        for effort in OFFERS[state.game].rounds:
            policy = self._policy(effort.policy, state.game)
            judgement, lines = yield from best_lines(
                state, policy, self._oracle(state.rules), effort.nodes
            )
            yield {
                **_for_x(state.game, state.to_move, judgement.value, judgement.proven),
                "lines": [
                    {
                        **_for_x(state.game, state.to_move, line.value, line.proven),
                        "moves": [state.move_name(action) for action in line.actions],
                    }
                    for line in lines
                ],
            }
            if judgement.proven and all(line.proven for line in lines):
                return

    def _review(self, record: GameRecord) -> Answers:
        start = record.start
        policy = self._policy(OFFERS[start.game].reviewer, start.game)
        nodes = min(DEFAULT_NODES, _NODES_A_MOVE * len(record.actions))
        for move in review_moves(record, policy, self._oracle(start.rules), nodes):
            yield {
                "number": move.number,
                "before": _for_x(start.game, move.player, move.value_before, move.proven_before),
                "after": _for_x(start.game, move.player, move.value_after, move.proven_after),
                "best": move.best,
                "mark": move.mark,
            }


def _for_x(game: str, player: int, value: float, proven: bool) -> dict[str, Any]:
    """A value that is given for `player`, as the page takes it."""
    is_exact = proven or value in OFFERS[game].exact_values
    return {"value": round(-value if player else value, 4), "proven": is_exact}
