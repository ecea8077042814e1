"""Aviary: a small card game after Wingspan, with chance, hidden hands and 2 to 5 players."""

from uttt_env.companions.aviary.aec import env, raw_env
from uttt_env.companions.aviary.rules import CARDS
from uttt_env.companions.aviary.state import Aviary

__all__ = ["CARDS", "Aviary", "env", "raw_env"]
