"""Running one engine on one position, and keeping what it found however it ends."""

import json
import time
from pathlib import Path
from typing import Any

from rich.text import Text

from algorithms import MinimaxPolicy, solve
from algorithms.options import MAX_SECONDS, Bytes, Seconds, TimeLimit, parse
from algorithms.policies.registry import PolicySpec
from algorithms.solvers.solve import ENGINES
from algorithms.solvers.value import Solution
from trainers.evaluation.players import Player
from uttt_cli.analysis import moves_and_proof, report
from uttt_cli.analysis.report import Report
from uttt_cli.games import GameSource, position_at
from uttt_cli.output import console, print_json
from uttt_cli.policy_flags import flag, flags_of, note_unused, with_flags
from uttt_cli.terminal import draw
from uttt_env.errors import InputError, choose, short_repr
from uttt_env.files import OutputFile
from uttt_env.games import as_board
from uttt_env.games.state import BoardState
from uttt_env.policy import Analysis, ask, playable_state
from uttt_env.records.move_list import parse_variation
from uttt_env.ultimate.state import State
from uttt_env.user_code import blaming

_QUANTITIES = {"limit": TimeLimit, "dump_interval": Seconds, "max_mem": Bytes, "table_mem": Bytes}
_FILE_OPTIONS = ("load_table", "dump_table", "dump_interval")
_LOG_INTERVAL = 5  # seconds between lines of progress, where there is no terminal


def position_after(
    source: GameSource, number: int | None, ply: int | None, variation: str
) -> BoardState:
    """A game's position at a ply, and then after the variation."""
    state, _ = position_at(source.chosen(number), ply)
    *_, last = parse_variation(variation, state, source.numbering).states()
    return as_board(last)


def analyze(
    state: BoardState,
    engine: str,
    options: dict[str, Any],
    seed: int,
    metrics: Path | None,
    as_json: bool,
) -> None:
    """`options` holds those that were given, by their names in the command."""
    for name in options.keys() & _QUANTITIES:
        options[name] = parse(_QUANTITIES[name], options[name], flag(name))
    _check_files(options, metrics)
    saved = OutputFile(metrics) if metrics else None
    if "proof" in options:
        options["proof"] = OutputFile(options["proof"])
    solver = _solver_named(engine)
    found = report.of_position(state, engine if solver else Player.of(engine).name)
    try:
        if options.keys() & moves_and_proof.FLAGS:
            moves_and_proof.solve_further(state, solver, options, found)
        elif solver:
            _solve(state, solver, options, found)
        else:
            _consult(state, engine, options, seed, found)
    except KeyboardInterrupt:
        if found.get("result", "unknown") == "unknown" or None in found.get("moves", {}).values():
            found["limit"] = "interrupted"
        raise
    finally:
        if "nodes" in found or found["limit"]:
            _present(state, found, saved, as_json)


def _check_files(options: dict[str, Any], metrics: Path | None) -> None:
    if "dump_interval" in options and "dump_table" not in options:
        raise InputError("--dump-interval needs --dump-table, to say where the dumps go")
    for name in "proof", "dump_table":
        if metrics and name in options and options[name].absolute() == metrics.absolute():
            raise InputError(f"--write-metrics and {flag(name)} need a file each")


def _solver_named(engine: str) -> str | None:
    name, _, options = engine.partition(":")
    try:
        solver = choose("solver", name, ENGINES)
    except InputError:
        _check_policy_name(name)
        return None
    if options:
        raise InputError(f"{solver} takes flags, such as --limit 5s, and not {short_repr(options)}")
    return solver


def _check_policy_name(name: str) -> None:
    try:
        PolicySpec.parse(name)
    except InputError as error:
        raise InputError(f"{error} (the solvers are {', '.join(ENGINES)})") from None


def _solve(state: BoardState, engine: str, options: dict[str, Any], found: Report) -> None:
    seconds = options.pop("limit", None)
    if seconds == 0:  # none at all, while without the flag `endgame` soon gives up
        seconds = MAX_SECONDS
    note_unused(engine, options, (*ENGINES[engine], *_FILE_OPTIONS))
    options.pop("depth", None)
    if engine == "endgame" and isinstance(state, State):
        found |= report.of_endgame(state)
    terminal, logged_at = console(stderr=True), 0.0
    with terminal.status("Solving", refresh_per_second=4) as status:  # silent but on a terminal

        def watch(solution: Solution) -> None:
            nonlocal logged_at
            found.update(report.of_solution(state, solution))
            line = Text(f"{report.work(found)}: {report.verdict(found)}")
            status.update(line)
            if not terminal.is_terminal and solution.seconds >= logged_at + _LOG_INTERVAL:
                terminal.print(line)
                logged_at = solution.seconds

        solve(state, engine, seconds, progress=watch, **options)


def _consult(
    state: BoardState, engine: str, options: dict[str, Any], seed: int, found: Report
) -> None:
    playable_state(state, state.game)
    spec = PolicySpec.parse(engine).for_study()
    if options.keys() & set(_FILE_OPTIONS):
        raise InputError(f"{spec.name} has no table to load or dump; use dfpn or pn-dfpn")
    if options.get("limit") == 0:
        del options["limit"]
    note_unused(spec.name, options, flags_of(spec))
    spec = with_flags(spec, options)
    with Player.of(
        engine, seed, state.game, adjust=lambda _: spec, in_process=True
    ).open() as policy:
        started = time.perf_counter()

        def keep(analysis: Analysis) -> None:
            found.update(report.of_analysis(state, analysis, time.perf_counter() - started))

        try:
            with blaming(found["engine"]):
                keep(_analysis_by(policy, state))
        except KeyboardInterrupt:
            if isinstance(policy, MinimaxPolicy):
                keep(policy.best_so_far())
            raise


def _analysis_by(policy: Any, state: BoardState) -> Analysis:
    if hasattr(policy, "analyze"):
        return policy.analyze(state)
    state.play(action := ask(policy, state))
    return Analysis.of_move(action, state)


def _present(state: BoardState, found: Report, metrics: OutputFile | None, as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        draw(state)
        print(report.as_text(found))
    if metrics:
        metrics.write(json.dumps(found, indent=2) + "\n")
