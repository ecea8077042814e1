"""Game records: what was played, by whom, and how it ended."""

from uttt_env.records.record import GameRecord

__all__ = ["GameRecord"]
