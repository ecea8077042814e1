"""Game records: what was played, by whom, and how it ended."""

from uttt_env.records.reader import read_records
from uttt_env.records.record import GameRecord
from uttt_env.records.writer import RecordWriter

__all__ = ["GameRecord", "RecordWriter", "read_records"]
