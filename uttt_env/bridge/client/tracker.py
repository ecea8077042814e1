"""Piecing a game together from the states that an agent is sent."""

from dataclasses import replace

from uttt_env.bridge.protocol import Snapshot, empty_board
from uttt_env.records.record import GameRecord
from uttt_env.ultimate.state import State


class GameTracker:
    """The moves of one game. No message names a move, so each is the mark that a state adds."""

    def __init__(self, first: Snapshot, rules: str) -> None:
        self._rules = rules
        self._marks: set[tuple[int, int]] = set()
        self.moves: list[tuple[int, int]] = []  # player, action
        self.see(first)

    def see(self, snapshot: Snapshot) -> bool:
        """Take in a state, unless it belongs to another game."""
        marks = snapshot.marks()
        if not self._marks <= marks:
            return False
        self.moves += sorted(marks - self._marks)
        self._marks, self.snapshot = marks, snapshot
        return True

    def unfinished(self, note: str) -> GameRecord:
        return replace(self._longest_replay()[0], ending="abandoned", note=note)

    def finished(self, winner: int | None, our_move: int | None) -> GameRecord:
        """The game, with its last move if that was ours or nothing else gives this result."""
        record, state = self._longest_replay()
        is_whole = len(record.actions) == len(self.moves)
        possible = (
            state.legal_actions() if is_whole and state.to_move == self.snapshot.to_move else []
        )
        endings = [
            action
            for action in ([our_move] if our_move in possible else possible)
            if (end := state.play(action)).is_over and end.winner == winner
        ]
        if len(endings) == 1:
            return replace(record, actions=(*record.actions, *endings), winner=winner)
        departure = f"the backend departed from the rules after move {len(record.actions)}"
        note = "the backend hid the last move" if endings else departure
        return replace(record, winner=winner, note=note)

    def _longest_replay(self) -> tuple[GameRecord, State]:
        """A later version of the backend plays on past a line of drawn boards."""
        ours = self._replay(self._rules)
        if len(ours[0].actions) == len(self.moves):
            return ours
        return max(ours, self._replay("standard"), key=lambda each: len(each[0].actions))

    def _replay(self, rules: str) -> tuple[GameRecord, State]:
        """As many moves as the rules allow while the game goes on, and where they lead."""
        opener = self.moves[0][0] if self.moves else self.snapshot.to_move
        start = state = empty_board(opener, rules)
        actions = []
        for player, action in self.moves:
            if player != state.to_move or action not in state.legal_actions():
                break
            if (following := state.play(action)).is_over:
                break
            state = following
            actions.append(action)
        return GameRecord(start, tuple(actions)), state
