"""Game records: what was played, by whom, and how it ended."""

from uttt_env.records.reader import parse_games, read_records
from uttt_env.records.record import GameRecord
from uttt_env.records.writer import RecordWriter

__all__ = ["GameRecord", "RecordWriter", "parse_games", "read_records"]
