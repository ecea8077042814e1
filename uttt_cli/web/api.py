"""The answers to the page's questions. Nothing is kept about a visitor."""

import contextlib
import functools
import random
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from algorithms.policies.registry import make_policy
from algorithms.search.budget import cancellable
from algorithms.solvers.oracle import Oracle
from trainers.evaluation.judgements import DEFAULT_NODES
from trainers.evaluation.review import ReviewedMove, review_moves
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
from uttt_env.policy import AnyPolicy, Policy, ask, playable_state, reset_policy
from uttt_env.records import GameRecord, parse_games
from uttt_env.records.json_line import format_line

Answers = Iterator[dict[str, Any]]
_NODES_A_MOVE = 50_000  # for the solver, in the review of a few moves

_OWN_TABLES = 4  # for whole games under review; any more share the table of the analyses
_RESIGNED = "resigned"  # a record has no such ending, so it is a normal one with this note


class PageApi:
    """Its policies and the solver's tables are made when first needed, and shared by all.

    `opponents` and `analysts` are further policies for uttt, by the labels that the page shows.
    """

    def __init__(
        self,
        seed: int = 0,
        opponents: Mapping[str, AnyPolicy] = {},
        analysts: Mapping[str, Policy] = {},
    ) -> None:
        self._opponents, self._analysts = {"uttt": opponents}, {"uttt": analysts}
        self._own_tables = threading.Semaphore(_OWN_TABLES)
        self._seeds = random.Random(seed)
        self._policy = functools.cache(lambda spec, game: make_policy(spec, seed, game))
        self._oracle = functools.cache(lambda rules: Oracle())

    def offer(self) -> dict[str, Any]:
        return {
            "games": {
                game: {
                    "title": offer.title,
                    "rules": board_class(game).rule_sets,
                    "levels": [*offer.levels, *self._opponents.get(game, ())],
                    "strongest": list(offer.levels)[-1],
                    "analysts": list(self._analysts.get(game, ())),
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
                state = playable_state(question.last_state(), question.game)
                yield from self._analysis(state, question.analyst)
            case Review():
                yield from self._review(question.record(), question.analyst, question.whole)

    def _move(self, state: BoardState, level: str) -> dict[str, Any]:
        levels, own = PAGE_GAMES[state.game].levels, self._opponents.get(state.game, {})
        if level not in (*levels, *own):
            raise unknown("level", level, (*levels, *own))
        policy = own[level] if level in own else self._policy(levels[level], state.game)
        reset_policy(policy, self._seeds.getrandbits(32))
        state.play(action := ask(policy, state))
        return {"move": state.move_name(action)}

    def _analyst(self, game: str, label: str) -> Policy:
        if label not in (own := self._analysts.get(game, {})):
            raise unknown("analyst", label, own)
        return own[label]

    def _analysis(self, state: BoardState, analyst: str | None) -> Answers:
        """A user's own analyst gets no help from the solver, so that its opinion is what shows."""
        rounds = (
            [(self._analyst(state.game, analyst), 0)]
            if analyst
            else (
                (self._policy(budget.policy, state.game), budget.nodes)
                for budget in PAGE_GAMES[state.game].rounds
            )
        )
        for policy, nodes in rounds:
            oracle = self._oracle(state.rules)
            judgement, lines = yield from best_lines(state, policy, oracle, nodes)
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

    def _review(self, record: GameRecord, analyst: str | None, is_whole: bool) -> Answers:
        """A whole game is judged as by `uttt review`: with its budget, and from an empty table."""
        start, nodes = record.start, min(DEFAULT_NODES, _NODES_A_MOVE * len(record.actions))
        with contextlib.ExitStack() as stack:
            oracle = self._oracle(start.rules)
            if is_whole and self._own_tables.acquire(blocking=False):
                stack.callback(self._own_tables.release)
                oracle, nodes = Oracle(), DEFAULT_NODES
            if analyst:
                policy, nodes = self._analyst(start.game, analyst), 0
            else:
                policy = self._policy(PAGE_GAMES[start.game].reviewer, start.game)
            yield from _described_moves(start, review_moves(record, policy, oracle, nodes))


def _described_moves(start: GameState, moves: Iterable[ReviewedMove]) -> Answers:
    for move in moves:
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
    opening, result = min(question.opening, len(question.moves)), question.result
    record = replace(question.record(), players=tuple(question.names), opening=opening)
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
        "opening": record.opening,
        "names": names if len(names) == 2 else [None, None],
        "result": None if ending == "abandoned" else {"ending": ending, "winner": winner},
    }
