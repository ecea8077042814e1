"""All that the algorithms know about Ultimate Tic-Tac-Toe in particular."""

from algorithms.games.uttt.chances import Chances
from algorithms.games.uttt.features import FEATURES
from algorithms.games.uttt.inputs import INPUT_WORDS

SCORERS = {"chances": Chances()}

__all__ = ["FEATURES", "INPUT_WORDS", "SCORERS"]
