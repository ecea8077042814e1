"""`minimax`: its speed, what ordering and the table save, and its strength."""

from collections.abc import Iterator

from algorithms import MCTSPolicy, MinimaxPolicy
from scripts.benchmarks.harness import EQUAL_TIME, Figure, match, open_spiel_search, rates
from uttt_env import State

DEPTH = 10


def run() -> Iterator[Figure]:
    policy = MinimaxPolicy(DEPTH, seed=0)
    found = policy.analyze(State())
    speed, baseline = rates(lambda: policy.analyze(State()).nodes, open_spiel_search, repeats=3)
    cost = found.nodes / speed * baseline
    yield Figure(
        f"depth {DEPTH} from the start, in OpenSpiel simulations",
        f"{cost:,.0f} ({found.nodes:,} nodes at {speed:,.0f} a second)",
    )
    plain = MinimaxPolicy(DEPTH, table=False, ordering=False).analyze(State())
    values = f"{found.value:.5f} against {plain.value:.5f}"
    yield Figure("its value, and that without either", values)
    yield from _savings("the start", [State()])
    yield from _savings("plies 10, 20, 30 and 40 of two mcts games", list(_game_positions()))
    yield match(f"minimax:{EQUAL_TIME}", f"mcts:{EQUAL_TIME}", games=100)


def _game_positions() -> Iterator[State]:
    for seed in range(2):
        state, player = State(), MCTSPolicy(seed=seed)
        for _ in range(4):
            for _ in range(10):
                state = state if state.is_over else state.play(player(state))
            if not state.is_over:
                yield state


def _savings(where: str, states: list[State]) -> Iterator[Figure]:
    def nodes(table: bool, ordering: bool) -> int:
        policy = MinimaxPolicy(DEPTH, table=table, ordering=ordering, seed=0)
        return sum(policy.analyze(state).nodes for state in states)

    both = nodes(table=True, ordering=True)
    for what, without in (("ordering", nodes(True, False)), ("the table", nodes(False, True))):
        saving = f"{1 - both / without:.0%} ({both:,} against {without:,})"
        yield Figure(f"nodes saved by {what}, from {where}", saving)
