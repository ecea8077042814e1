"""What those who watch the table are told about it."""

from typing import Any

from uttt_env.bridge import protocol
from uttt_env.bridge.server.table import Table


def update_message(table: Table) -> dict[str, Any]:
    """For the backend's own page."""
    return {
        "type": "update",
        **protocol.board_fields(table.state, *table.game.actions[-1:]),
        "match_scores": {"1": table.total.wins[0], "2": table.total.wins[1]},
        "p1_connected": table.sitters[0] is not None,
        "p2_connected": table.sitters[1] is not None,
    }


def game_fields(table: Table, first: int) -> dict[str, Any]:
    """For the viewer, which knows no rules: the game's positions from the `first` on."""
    game = table.game
    actions = [None, *game.actions]
    return {
        "game": game.number,
        "first": first,
        "frames": [
            {"position": state.notation(), "action": action}
            for state, action in zip(game.states[first:], actions[first:], strict=True)
        ],
        "rules": table.state.rules,
        "players": game.names,
        "ending": game.ending,
        "winner": game.winner,
        "wins": table.score.wins,
        "draws": table.score.draws,
    }


def seat_fields(table: Table) -> dict[str, Any]:
    return {
        "phase": table.phase,
        "legal": table.state.legal_actions(),
        "seats": [sitter and sitter.name for sitter in table.sitters],
        "ready": [bool(sitter and sitter.is_ready) for sitter in table.sitters],
        "resident": table.resident,
    }
