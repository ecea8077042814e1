"""How good a network is: against the best so far and the yardsticks, and on solved endgames."""

import csv
from pathlib import Path

from algorithms.networks.checkpoint import Network
from algorithms.policies.az import AZSquad
from trainers.az import report
from trainers.az.players import Players
from trainers.matches.play import Entrant, play_match
from trainers.matches.score import MatchScore
from trainers.runs.dashboard import Entries
from trainers.workers import Workers
from uttt_env.games import board_class
from uttt_env.ultimate.state import State

_ENDGAMES = Path(__file__).with_name("endgames.tsv")
_YARDSTICK_SEED = 0  # the same openings every time, for smoother curves


def solved_endgames() -> list[tuple[State, set[int]]]:
    """Positions that are not lost under `standard` rules, and the moves that keep their value."""
    with _ENDGAMES.open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["value"] != "-1"]
    return [
        (
            State.from_notation(row["position"]),
            set(map(State.parse_move, row["best_moves"].split())),
        )
        for row in rows
    ]


class Judge:
    """Its games follow the first of the run's rule sets."""

    def __init__(self, players: Players, workers: Workers) -> None:
        self._players, self._workers, self._config = players, workers, players.config
        self._start = board_class(self._config.game)(self._config.rules[0])

    def arena(self, candidate: Network, best: Network, seed: int) -> MatchScore:
        arena = self._config.arena
        challenger = self._players.entrant("candidate", candidate, arena.simulations)
        holder = self._players.entrant("best", best, arena.simulations)
        return self._match(challenger, holder, arena.games, seed)

    def measure(self, network: Network) -> Entries:
        config, game = self._config.eval, self._config.game
        ours = self._players.entrant("az", network, config.simulations)
        entries: Entries = {}
        for name in ("mcts", "heuristic") if game == "uttt" else ("mcts",):
            yardstick = Entrant.from_spec(f"{name}:simulations={config.opponent_simulations}", game)
            score = self._match(ours, yardstick, config.games, _YARDSTICK_SEED)
            entries |= {f"eval/elo_vs_{name}": score.elo, f"eval/score_vs_{name}": score.score}

        squad = self._players.squad(network, config.simulations)
        if game == "uttt":
            entries["eval/endgame_best_moves"] = _share_of_best_moves(squad)
        return entries | report.on_play(squad, self._start)

    def _match(self, first: Entrant, second: Entrant, games: int, seed: int) -> MatchScore:
        group = self._config.selfplay.parallel_games
        return play_match(first, second, self._start, games, seed, self._workers, group)


def _share_of_best_moves(squad: AZSquad) -> float:
    states, best_moves = zip(*solved_endgames(), strict=True)
    chosen = squad.choose_many(states)
    return sum(move in best for move, best in zip(chosen, best_moves, strict=True)) / len(states)
