"""Round robins between policies, with ratings, and a folder of results that can be resumed."""

from trainers.tournament.plan import Plan
from trainers.tournament.run import run_tournament
from trainers.tournament.standings import Standings

__all__ = ["Plan", "Standings", "run_tournament"]
