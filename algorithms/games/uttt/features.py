"""Ultimate Tic-Tac-Toe's features for the linear policy."""

from algorithms.games.features import BoardFeatures, fields, move_features, state_features
from algorithms.games.uttt.small_boards import threats_of
from uttt_env.games.grid import CENTRE, CORNERS, FULL, LINES_TOUCHED
from uttt_env.games.operations import ONGOING
from uttt_env.kernels.compiler import Array, Record, inline
from uttt_env.kernels.intrinsics import copy_of, count_bits, view_as
from uttt_env.ultimate.rules import (
    BOARD_OF,
    CELL_OF,
    FREE,
    POSITION,
    allowed_boards,
    deciding_boards,
    place,
)

FEATURES = BoardFeatures(
    "uttt",
    moves={
        "wins_game": "wins the game",
        "wins_board": "wins a board",
        "wins_centre_board": "wins the centre board",
        "wins_open_lines": "wins a board (for each line of boards that it keeps within reach)",
        "lines_up_boards": "wins a second board in a line that can still be completed",
        "takes_key_board": "closes a board that would have won the game for the opponent",
        "threatens_board": "threatens to win a board, where there was no such threat",
        "threatens_game": "threatens to win a board that would win the game",
        "blocks_board": "takes the opponent's last winning cell in a board",
        "blocks_game": "blocks in a board that would win the game for the opponent",
        "open_cell_lines": "marks a cell (for each line through it that is free of the opponent)",
        "plays_dead_board": "plays in a board that can be part of no line",
        "gives_free_move": "gives a free move",
        "gives_late_free_move": "gives a free move (for each closed board)",
        "gives_board": "lets the opponent win a board at once",
        "gives_second_board": "lets the opponent win a second board in a line at once",
        "gives_game": "lets the opponent win the game at once",
        "sends_to_own_threat": "sends the opponent to a board where they can block a threat",
        "sends_to_dead_board": "sends the opponent to a board that can be part of no line",
        "sends_to_empty_board": "sends the opponent to a board where they have no mark",
        "sends_to_centre": "sends the opponent to the centre board",
        "sends_to_corner": "sends the opponent to a corner board",
        "corners_opponent": "leaves only replies that give back a board or a free move",
    },
    state={
        "constant": "always 1",
        "board_lead": "boards won more than the opponent",
        "line_lead": "lines of boards within reach, more than the opponent",
        "key_board_lead": "open boards that would win the game, more than the opponent",
        "threat_lead": "boards that one mark would win, more than the opponent",
        "has_free_move": "the mover may choose the board",
        "can_win_board": "the mover can win a board now",
        "can_win_game": "the mover can complete a line of boards now",
    },
)
_MOVE, _STATE = fields(FEATURES.moves), fields(FEATURES.state)


@inline
def _open_lines(position: Record, player: int) -> int:
    """The lines of boards that no closed board denies a player."""
    return 0xFF & ~LINES_TOUCHED[position.closed & ~position.won[player]]


@inline
def _is_dead(position: Record, board: int) -> bool:
    return (_open_lines(position, 0) | _open_lines(position, 1)) & LINES_TOUCHED[1 << board] == 0


@move_features.implement(POSITION)
def _move_features(position: Record, action: int, values: Array) -> None:
    move, after = view_as(values, _MOVE)[0], copy_of(position)
    place(after, BOARD_OF[action], CELL_OF[action])
    _describe_gain(move, position, after, BOARD_OF[action], CELL_OF[action])
    _describe_reply(move, after, CELL_OF[action])


@inline
def _describe_gain(move: Record, before: Record, after: Record, board: int, cell: int) -> None:
    """What the move does in its own board."""
    mover, other, here = before.to_move, after.to_move, 1 << board
    wins = after.won[mover] & here != 0
    threatens = threats_of(after, mover) & ~threats_of(before, mover) != 0
    blocks = threats_of(before, other) & ~threats_of(after, other) != 0 and not wins
    move.wins_game = after.result == mover
    move.wins_board = wins
    move.wins_centre_board = wins and here == CENTRE
    move.wins_open_lines = wins * count_bits(_open_lines(after, mover) & LINES_TOUCHED[here])
    move.lines_up_boards = deciding_boards(after, mover) & ~deciding_boards(before, mover) != 0
    move.takes_key_board = deciding_boards(before, other) & after.closed != 0
    move.threatens_board = threatens
    move.threatens_game = threatens and deciding_boards(before, mover) & here != 0
    move.blocks_board = blocks
    move.blocks_game = blocks and deciding_boards(before, other) & here != 0
    spoiled = LINES_TOUCHED[before.marks[other, board]]
    move.open_cell_lines = count_bits(LINES_TOUCHED[1 << cell] & ~spoiled)
    move.plays_dead_board = _is_dead(before, board)


@inline
def _describe_reply(move: Record, after: Record, target: int) -> None:
    """What the move leaves to the opponent: nothing, if it ends the game."""
    other, mover = after.to_move, after.to_move ^ 1
    allowed = allowed_boards(after) if after.result == ONGOING else 0
    is_sent = after.forced != FREE
    is_free = allowed != 0 and not is_sent
    winnable, own_threats = threats_of(after, other) & allowed, threats_of(after, mover)
    begun_lines = _open_lines(after, other) & LINES_TOUCHED[after.won[other]]
    move.gives_free_move = is_free
    move.gives_late_free_move = is_free * count_bits(after.closed)
    move.gives_board = winnable != 0
    move.gives_second_board = LINES_TOUCHED[winnable] & begun_lines != 0
    move.gives_game = winnable & deciding_boards(after, other) != 0
    move.sends_to_own_threat = is_sent and own_threats & allowed != 0
    move.sends_to_dead_board = is_sent and _is_dead(after, target)
    move.sends_to_empty_board = is_sent and after.marks[other, target] == 0
    move.sends_to_centre = is_sent and allowed == CENTRE
    move.sends_to_corner = is_sent and allowed & CORNERS != 0
    safe_cells = FULL & ~(after.closed | own_threats)
    move.corners_opponent = is_sent and after.playable[target] & safe_cells == 0


@state_features.implement(POSITION)
def _state_features(position: Record, values: Array) -> None:
    state, mover, other = view_as(values, _STATE)[0], position.to_move, position.to_move ^ 1
    threats, keys = threats_of(position, mover), deciding_boards(position, mover)
    lines = _open_lines(position, mover)
    state.constant = 1
    state.board_lead = count_bits(position.won[mover]) - count_bits(position.won[other])
    state.line_lead = count_bits(lines) - count_bits(_open_lines(position, other))
    state.key_board_lead = count_bits(keys) - count_bits(deciding_boards(position, other))
    state.threat_lead = count_bits(threats) - count_bits(threats_of(position, other))
    state.has_free_move = position.forced == FREE
    state.can_win_board = threats & allowed_boards(position) != 0
    state.can_win_game = threats & allowed_boards(position) & keys != 0
