"""What an engine found, as an object for JSON and as text."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from algorithms.games.uttt.endgame import facts_of
from algorithms.solvers.value import Solution
from trainers.outputs import format_table
from uttt_env.formats import Format
from uttt_env.games.state import BoardState
from uttt_env.policy import Analysis
from uttt_env.ultimate.notation import LETTERS
from uttt_env.ultimate.state import State

Report: TypeAlias = dict[str, Any]

FORMAT = Format("uttt-analysis", version=1)
_RESULTS = {1: "win", 0: "draw", -1: "loss", None: "unknown"}
_MOVES_BY_VALUE = {1: "Winning moves", 0: "Drawing moves", -1: "Losing moves", None: "Not solved"}
_BOUNDS = {(-1, 0): "a draw or a loss", (0, 1): "a win or a draw", (-1, 1): "any result"}
_STOPS = {
    "time": "Stopped at the time limit.",
    "memory": "Stopped at the memory limit.",
    "nodes": "Stopped after a short search; set --limit for a longer one.",
    "interrupted": "Interrupted.",
}
_BEST_MOVES = 5


def of_position(state: BoardState, engine: str) -> Report:
    return {
        **FORMAT.header,
        "game": state.game,
        "rules": state.rules,
        "position": state.notation(),
        "to_move": "XO"[state.to_move],
        "engine": engine,
        "limit": None,
    }


def of_solution(state: BoardState, solution: Solution) -> Report:
    return {
        "value": solution.value,
        "result": _RESULTS[solution.value],
        "bounds": solution.bounds,
        "action": solution.action,
        "move": None if solution.action is None else state.move_name(solution.action),
        "nodes": solution.nodes,
        "seconds": solution.seconds,
        "limit": solution.limit,
    }


def of_analysis(state: BoardState, analysis: Analysis, seconds: float) -> Report:
    shares = analysis.probabilities
    ranked = sorted(shares.nonzero()[0].tolist(), key=lambda action: -shares[action])
    return {
        "value": None if analysis.value is None else float(analysis.value),
        "action": int(analysis.action),
        "move": state.move_name(analysis.action),
        "best_moves": {state.move_name(each): float(shares[each]) for each in ranked[:_BEST_MOVES]},
        "line": list(map(state.move_name, analysis.line)),
        "nodes": int(analysis.nodes),
        "seconds": seconds,
    }


def of_endgame(state: State) -> Report:
    facts = facts_of(state)
    boards = [[LETTERS[board] for board in each] for each in facts.deciding_boards]
    return {
        "endgame": {
            "deciding_boards": dict(zip("XO", boards, strict=True)),
            "can_make_line": dict(zip("XO", facts.can_make_line, strict=True)),
            "winning_moves": sorted(map(state.move_name, facts.winning_moves)),
            "losing_moves": sorted(map(state.move_name, facts.losing_moves)),
        }
    }


def as_text(report: Report) -> str:
    rows = _endgame_rows(report["endgame"]) if "endgame" in report else {}
    if "result" in report:
        rows[f"Value for {report['to_move']}"] = verdict(report)
    elif "value" in report:
        value = report["value"]
        rows[f"Value for {report['to_move']}"] = "no opinion" if value is None else f"{value:+.3f}"
    if report.get("move"):
        rows["Move"] = report["move"]
    if "line" in report:
        shares = report["best_moves"].items()
        rows["Best moves"] = ", ".join(f"{move} {share:.0%}" for move, share in shares)
        rows["Line"] = _listed(report["line"])
    for value, title in _MOVES_BY_VALUE.items():
        if moves := [move for move, its in report.get("moves", {}).items() if its == value]:
            rows[title] = _listed(moves)
    if "proof" in report:
        rows["Proof"] = "{moves:,} moves, in {file}".format(**report["proof"])
    if "nodes" in report:
        rows["Work"] = work(report)
    lines = format_table([(f"{name}:", text) for name, text in rows.items()], "<<").splitlines()
    return "\n".join([*lines, _STOPS[report["limit"]]] if report["limit"] else lines)


def verdict(report: Report) -> str:
    still_open = _BOUNDS.get(tuple(report["bounds"]))
    return report["result"] + (f" ({still_open} is possible)" if still_open else "")


def work(report: Report) -> str:
    return f"{report['nodes']:,} nodes in {report['seconds']:.2f} s"


def _endgame_rows(facts: Report) -> dict[str, str]:
    return {
        **{f"Boards that win for {p}": _listed(facts["deciding_boards"][p]) for p in "XO"},
        "Can still make a line": _listed(p for p in "XO" if facts["can_make_line"][p]),
        "Moves that win at once": _listed(facts["winning_moves"]),
        "Moves that lose at once": _listed(facts["losing_moves"]),
    }


def _listed(names: Iterable[str]) -> str:
    return " ".join(names) or "none"
