"""`check_game`: seeded games in plain Python, with the compiled game and its symmetries beside."""

import numpy as np

from uttt_env.errors import InputError, RulesError
from uttt_env.games import GivenGame, state_class, typed_game
from uttt_env.games.operations import DRAW
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import check_seed
from uttt_env.own_games.state import OwnState


def check_game(game: GivenGame, games: int = 20, seed: int = 0) -> None:
    """Play random games of your own game, and raise an InputError that names what is wrong."""
    kind, rng = state_class(typed_game(game)), np.random.default_rng(check_seed(seed))
    if not issubclass(kind, OwnState):
        raise InputError(
            f"check_game takes a subclass of uttt_env.Game, and {kind.game} is built in"
        )
    for _ in range(games):
        state = kind()
        while not state.is_over:
            action = int(rng.choice(_checked_moves(state)))
            after = _checked_play(state, action)
            _check_symmetries(state, action, after)
            state = after
        _check_observations(state)


def _checked_moves(state: OwnState) -> list[int]:
    definition, board = state.definition, state.board
    legal = definition.legal_actions(board, state.to_move)
    _check_unchanged(state, "is_legal", board)
    _check_same(state, "is_legal", legal, state.legal_actions())
    _check_observations(state)
    return legal


def _check_observations(state: OwnState) -> None:
    for player in 0, 1:
        planes = state.definition.observe(board := state.board, player)
        _check_unchanged(state, "observe", board)
        _check_same(state, "observe", planes, state.observe(player)["observation"])


def _checked_play(state: OwnState, action: int) -> OwnState:
    result = state.definition.play(board := state.board, state.to_move, action)
    after = state.play(action)
    _check_same(state, "play", board, after.board, action)
    _check_same(state, "play", None if result == DRAW else result, after.winner, action)
    return after


def _check_symmetries(state: OwnState, action: int, after: OwnState) -> None:
    for symmetry, moved in enumerate(state.action_symmetries[1:], 1):
        turned = state.transformed(symmetry)
        if sorted(moved[state.legal_actions()]) != turned.legal_actions():
            fault = "does not keep the legal moves"
        elif turned.play(moved[action]) != after.transformed(symmetry):
            fault = "does not commute with play"
        else:
            continue
        raise _mistake(
            state, "symmetries", f"gives a symmetry, number {symmetry}, that {fault}", action
        )


def _check_unchanged(state: OwnState, name: str, board: Array) -> None:
    if not np.array_equal(board, state.board):
        raise _mistake(state, name, "changes the board, which only play may do")


def _check_same(state: OwnState, name: str, plain: object, compiled: object, *action: int) -> None:
    if not np.array_equal(np.asarray(plain), np.asarray(compiled)):
        fault = "answers differently when compiled (is it random, or does an int8 overflow?)"
        raise _mistake(state, name, fault, *action)


def _mistake(state: OwnState, name: str, fault: str, *action: int) -> RulesError:
    return state.definition.mistake(name, fault, state.board, state.to_move, *action)
