"""The linear policy's features for aviary, at both levels: what to do, and with which card."""

import numpy as np

from algorithms.games.features import Choice, Features
from uttt_env.companions.aviary import Aviary
from uttt_env.companions.aviary.observation import View
from uttt_env.companions.aviary.rules import (
    COST,
    DECK,
    DRAW,
    FOOD,
    PLAY,
    POINTS,
    SLOTS,
    TURNS,
    Table,
)
from uttt_env.errors import InputError
from uttt_env.games.state import GameState
from uttt_env.policy import StateOrObservation, check_mask

_MOVES = {
    "play": "chooses to play a card",
    "play_best_points": "chooses to play (for each point of the best affordable card)",
    "play_last_turn": "chooses to play on the last turn",
    "play_too_soon": "chooses to play while a better card needs more food (for each point more)",
    "food": "takes food",
    "food_unlocks": "takes food that makes a better card affordable (for each point more)",
    "food_saves_up": "takes food towards a better card that is further off (for each point more)",
    "food_spare": "takes food although the whole hand is already paid for",
    "draw_tray_points": "chooses to draw (for each point of the best tray card that is in reach)",
    "draw_empty_hand": "chooses to draw with an empty hand",
    "draw_hand_points": "chooses to draw (for each point already in the hand)",
    "played_points": "plays a card (for each point that it scores)",
    "played_cost": "plays a card (for each food that it costs)",
    "taken_points": "takes a tray card (for each point above the deck's average)",
    "taken_shortfall": "takes a tray card (for each food still needed to play it)",
    "taken_too_late": "takes a tray card that there is no time left to play",
    "taken_blind": "draws from the deck",
}
_STATE = {
    "constant": "always 1",
    "point_lead": "points ahead of the best opponent",
    "late_point_lead": "the same, times the share of the game that has been played",
    "food_lead": "food more than that opponent, while turns remain to spend it",
    "card_lead": "cards more than that opponent, while turns remain to play them",
    "hand_points": "points in the hand that are in reach",
    "turn_lead": "turns left more than that opponent",
}
_MEAN_POINTS = sum(POINTS) / len(POINTS)
_COLUMN = {name: column for column, name in enumerate(_MOVES)}


def view_of(given: StateOrObservation) -> View:
    """What the mover knows. Even of a whole state, no more is read than their observation."""
    if not isinstance(given, GameState):
        view = View.of(given)
        check_mask(given, sorted(view.table.actions()), Aviary.num_actions)
        return view
    if not isinstance(given, Aviary):
        raise InputError(f"this policy plays aviary, but was given a position of {given.game}")
    return View.of(given.observe())


def choice_at(table: Table) -> Choice:
    """It reads neither the deck nor the cards in other hands."""
    actions = sorted(table.actions())
    moves = np.zeros((len(actions), len(_MOVES)), np.float32)
    for row, action in enumerate(actions):
        for name, value in _move_features(table, action).items():
            moves[row, _COLUMN[name]] = value
    return Choice(actions, moves, np.array(_state_features(table), np.float32))


def _move_features(table: Table, action: int) -> dict[str, float]:
    mover = table.to_move
    hand, food, turns = table.hands[mover], table.food[mover], table.turns_left(mover)
    if action == DECK:
        return {"taken_blind": 1}
    if table.pending == PLAY:
        return {"played_points": POINTS[action], "played_cost": COST[action]}
    if table.pending == DRAW:
        shortfall = max(COST[action] - food, 0)
        return {
            "taken_points": POINTS[action] - _MEAN_POINTS,
            "taken_shortfall": shortfall,
            "taken_too_late": shortfall + 2 > turns,
        }
    if action == DRAW:
        return {
            "draw_tray_points": _best(table.tray, food, turns - 2),
            "draw_empty_hand": not hand,
            "draw_hand_points": sum(POINTS[card] for card in hand),
        }
    now, in_time = _best(hand, food, 0), _best(hand, food, turns - 1)
    if action == FOOD:
        soon = _best(hand, food, min(turns - 1, 1))
        return {
            "food": 1,
            "food_unlocks": soon - now,
            "food_saves_up": in_time - soon,
            "food_spare": food >= sum(COST[card] for card in hand),
        }
    return {
        "play": 1,
        "play_best_points": now,
        "play_last_turn": turns == 1,
        "play_too_soon": in_time - now,
    }


def _best(cards: list[int], food: int, spare_turns: int) -> int:
    """The most points among the cards that can be paid for, after `spare_turns` of taking food."""
    if spare_turns < 0:
        return 0
    return max([POINTS[card] for card in cards if COST[card] <= food + spare_turns], default=0)


def _state_features(table: Table) -> list[float]:
    mover, points = table.to_move, table.points()
    opponent = max(set(range(len(points))) - {mover}, key=points.__getitem__)
    lead, turns, hand = (
        points[mover] - points[opponent],
        table.turns_left(mover),
        table.hands[mover],
    )
    has_time = turns > 2 and len(table.birds[mover]) < SLOTS
    return [
        1,
        lead,
        lead * (1 - turns / TURNS),
        has_time * (table.food[mover] - table.food[opponent]),
        has_time * (len(hand) - len(table.hands[opponent])),
        sum(POINTS[card] for card in hand if COST[card] < table.food[mover] + turns),
        turns - table.turns_left(opponent),
    ]


class _AviaryFeatures(Features):
    def describe(self, given: StateOrObservation) -> Choice:
        if isinstance(given, Aviary) and not given.is_over:
            return choice_at(given.table)
        return choice_at(view_of(given).table)


FEATURES = _AviaryFeatures("aviary", _MOVES, _STATE)
