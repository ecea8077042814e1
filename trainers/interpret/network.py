"""What can be read from the run of a network: its openings, and what search adds to the network."""

import numpy as np

from algorithms.policies.az import AZPolicy
from trainers.core.folder import evenly_spaced
from trainers.figures import heat_map
from trainers.interpret import plots
from trainers.interpret.finding import Cell, Finding
from trainers.interpret.study import InterpretedRun, to_trace
from uttt_env.games import board_class
from uttt_env.games.state import GameState
from uttt_env.policy import Analysis

_MAPS = 8
_MOVES_SHOWN = 6


def evolution(study: InterpretedRun) -> list[Finding]:
    start, maps = study.start, {}
    shape = board_class(start.game).observation_shape
    rows: list[list[Cell]] = []
    for iteration, path in evenly_spaced(list(study.checkpoints().items()), _MAPS):
        with AZPolicy(0, checkpoint=path, seed=study.seed, game=start.game) as network:
            found = network.analyze(start)
        maps[f"Iteration {iteration}"] = heat_map(found.probabilities, shape)
        chance = 100 * float(found.probabilities[found.action])
        rows.append([iteration, start.move_name(found.action), chance, found.value or 0.0])
    text = "The network's first move without search, at each checkpoint."
    columns = ["Iteration", "Favourite", "Probability, %", "Value"]
    return [Finding("Openings", text, columns, rows, plots.pictures(maps))]


def trace(study: InterpretedRun) -> list[Finding]:
    network, search = (
        AZPolicy(
            simulations, checkpoint=study.best, contempt=0, seed=study.seed, game=study.start.game
        )
        for simulations in (0, study.simulations)
    )
    with network, search:
        titled = [("A decision", study.position)] if study.position else _from_game(study, network)
        return [
            _compare(title, state, network.analyze(state), search.analyze(state))
            for title, state in titled
        ]


def _from_game(study: InterpretedRun, network: AZPolicy) -> list[tuple[str, GameState]]:
    """Positions from across one game, whose moves are drawn from the network's policy."""
    rng, states = np.random.default_rng(study.seed), [study.start]
    while not states[-1].is_over:
        chances = network.analyze(states[-1]).probabilities
        states.append(states[-1].play(rng.choice(len(chances), p=chances / chances.sum())))
    return to_trace(states)


def _compare(title: str, state: GameState, unsearched: Analysis, found: Analysis) -> Finding:
    interest = unsearched.probabilities + found.probabilities
    shown = sorted(state.legal_actions(), key=lambda action: -interest[action])[:_MOVES_SHOWN]
    moves = list(map(state.move_name, shown))
    series = {
        "Network, %": 100 * unsearched.probabilities[shown],
        "Search, %": 100 * found.probabilities[shown],
    }
    rows = [[move, *map(float, row)] for move, *row in zip(moves, *series.values(), strict=True)]
    text = (
        f"The network values this at {unsearched.value:+z.2f} for the mover. After {found.nodes:,} "
        f"simulations it is {found.value:+z.2f}, with {' '.join(map(state.move_name, found.line))}."
    )
    figure = plots.bars(moves, series, "Probability, or share of visits")
    return Finding(title, text, ["Move", *series], rows, figure, state)
