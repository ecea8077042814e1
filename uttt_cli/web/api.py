"""The answers to the page's questions. Nothing is kept about a visitor."""

import functools
import random
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from algorithms.policies.registry import make_policy
from algorithms.search.budget import cancellable
from algorithms.solvers.oracle import Oracle
from trainers.evaluation.judgements import DEFAULT_NODES
from trainers.evaluation.review import review_moves
from uttt_cli.web.levels import PAGE_GAMES
from uttt_cli.web.lines import best_lines
from uttt_cli.web.questions import (
    SEARCHES,
    BestLines,
    Move,
    Positions,
    Read,
    Review,
    Write,
    read_question,
)
from uttt_env.bridge.protocol import MAX_NAME
from uttt_env.errors import InputError, choose, unknown
from uttt_env.games import board_class
from uttt_env.games.state import BoardState, GameState
from uttt_env.policy import playable_state
from uttt_env.records import GameRecord, parse_games
from uttt_env.records.json_line import format_line

Answers = Iterator[dict[str, Any]]
_NODES_A_MOVE = 50_000  # for the solver, in the review of a few moves

_RESIGNED = "resigned"  # a record has no such ending, so it is a normal one with this note


class PageApi:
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
                    "level": offer.default_level,
                }
                for game, offer in PAGE_GAMES.items()
            }
        }

    def needs_search(self, question: dict[str, Any]) -> bool:
        return question.get("ask") in SEARCHES

    def answer(self, question: dict[str, Any], stop: threading.Event) -> Answers:
        """An answer after each short step of work, or an empty one if there is no news.

        Raises InputError for a bad question, and anything at all once `stop` is set.
        """
        answers = self._answers(question)
        # Other questions use the thread between steps, so each step names its own `stop`.
        while (answer := cancellable(stop)(next)(answers, None)) is not None:
            yield answer

    def _answers(self, message: dict[str, Any]) -> Answers:
        match question := read_question(message):
            case Positions():
                yield positions_of(question.record())
            case Read():
                yield read_games(question)
            case Write():
                yield write_game(question)
            case Move():
                yield self._move(question.last_state(), question.level)
            case BestLines():
                yield from self._analysis(playable_state(question.last_state(), question.game))
            case Review():
                yield from self._review(question.record())

    def _move(self, state: BoardState, level: str) -> dict[str, Any]:
        levels = PAGE_GAMES[state.game].levels
        if level not in levels:
            raise unknown("level", level, levels)
        policy = self._policy(levels[level], state.game)
        policy.reset(self._seeds.getrandbits(32))
        return {"move": state.move_name(policy(state))}

    def _analysis(self, state: BoardState) -> Answers:
        for budget in PAGE_GAMES[state.game].rounds:
            policy = self._policy(budget.policy, state.game)
            judgement, lines = yield from best_lines(
                state, policy, self._oracle(state.rules), budget.nodes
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
        policy = self._policy(PAGE_GAMES[start.game].reviewer, start.game)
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
    is_exact = proven or value in PAGE_GAMES[game].exact_values
    return {"value": round(-value if player else value, 4), "proven": is_exact}


def positions_of(record: GameRecord) -> dict[str, Any]:
    return {"positions": [_describe(state) for state in record.states()]}


def read_games(question: Read) -> dict[str, Any]:
    records = parse_games(question.text, question.rules, question.numbering, question.game)
    if not records:
        raise InputError("there is no game or position in this text")
    return {"games": [_fields_of(record) for record in records]}


def write_game(question: Write) -> dict[str, Any]:
    record, result = replace(question.record(), players=tuple(question.names)), question.result
    if result and record.ending == "abandoned":
        if result.ending == "resigned":
            record = replace(record, winner=result.winner, ending="normal", note=_RESIGNED)
        else:
            record = replace(record, winner=result.winner, ending=result.ending, note="")
    return {"text": format_line(record)}


def _describe(state: GameState) -> dict[str, Any]:
    return {
        "position": state.notation(),
        "legal": [state.move_name(action) for action in state.legal_actions()],
        "result": {"ending": "normal", "winner": state.winner} if state.is_over else None,
    }


def _fields_of(record: GameRecord) -> dict[str, Any]:
    start, names = record.start, [name[:MAX_NAME] for name in record.players]
    ending = _RESIGNED if record.note == _RESIGNED else record.ending
    winner = record.winner if record.winner in (0, 1) else None
    return {
        "kind": choose("game", start.game, PAGE_GAMES),
        "rules": start.rules,
        "start": None if start == type(start)(start.rules) else start.notation(),
        "moves": [start.move_name(action) for action in record.actions],
        "names": names if len(names) == 2 else [None, None],
        "result": None if ending == "abandoned" else {"ending": ending, "winner": winner},
    }
