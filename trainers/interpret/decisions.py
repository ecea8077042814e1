"""Single decisions of a linear policy: why it chose as it did, and where a search knows better."""

from typing import NamedTuple

import numpy as np

from algorithms.linear import LinearModel
from algorithms.policies.registry import PolicySpec, make_policy
from trainers.core.folder import evenly_spaced
from trainers.interpret import plots
from trainers.interpret.finding import Cell, Finding
from trainers.interpret.study import InterpretedRun, to_trace
from trainers.linear.selfplay import sample_games
from uttt_env.games.state import GameState

_MOVES_SHOWN = 4
_POSITIONS_SEARCHED = 60
_DISPUTES_SHOWN = 5


def trace(study: InterpretedRun) -> list[Finding]:
    """The study's position, or else decisions from across one game."""
    if study.position is not None:
        return [_explain(study.model, study.position, "A decision")]
    ((game, _),) = sample_games(study.model, study.start, 1, study.seed)
    titled = to_trace([made.state for made in game])
    return [_explain(study.model, state, title) for title, state in titled]


def _explain(
    model: LinearModel, state: GameState, title: str, actions: list[int] | None = None
) -> Finding:
    """What each feature adds to the scores of `actions`, which are by default the likeliest."""
    choice = model.features.describe(state)
    chances = model.chances(choice)
    likeliest = np.argsort(-chances, kind="stable")[:_MOVES_SHOWN].tolist()
    shown = likeliest if actions is None else list(map(choice.actions.index, actions))
    moves = [state.move_name(choice.actions[index]) for index in shown]
    terms = choice.moves[shown] * model.weights  # [move, feature]
    used = np.flatnonzero(choice.moves[shown].any(axis=0))
    names = [list(model.features.moves)[feature] for feature in used]
    rows: list[list[Cell]] = [
        [name, float(model.weights[feature]), *(float(term) or "" for term in terms[:, feature])]
        for name, feature in zip(names, used, strict=True)
    ]
    rows.append(["Score", "", *terms.sum(axis=1).tolist()])
    rows.append(["Probability, %", "", *(100 * chances[shown]).tolist()])
    text = (
        f"What each feature adds to the score, for {len(shown)} of {len(chances)} legal moves. "
        f"The baseline expects {model.value(choice):+z.2f} for the mover."
    )
    figure = plots.bars(names, dict(zip(moves, terms[:, used], strict=True)), "Added to the score")
    return Finding(title, text, ["Feature", "Weight", *moves], rows, figure, state)


class _Dispute(NamedTuple):
    state: GameState
    ours: int
    theirs: int
    chance: float  # the policy's, of its own move
    gap: float  # between the search's shares of visits for the two moves


def disagreements(study: InterpretedRun) -> list[Finding]:
    game = study.start.game
    spec = f"{'az' if game == 'uttt' else 'mcts'}:simulations={study.simulations}"
    decisions, disputes = evenly_spaced(study.decisions, _POSITIONS_SEARCHED), []
    with make_policy(PolicySpec.parse(spec).for_study(), study.seed, game) as search:
        for state, choice, chances, _ in decisions:
            found, ours = search.analyze(state), choice.actions[chances.argmax()]
            gap = float(found.probabilities[found.action] - found.probabilities[ours])
            if gap > 0:
                disputes.append(_Dispute(state, ours, found.action, float(chances.max()), gap))
    text = (
        f"{spec} prefers another move in {len(disputes)} of {len(decisions)} decisions. The gap is "
        "how many more of its visits went to its own move. First come those where the gap is wide "
        "and the policy is sure."
    )
    worst = sorted(disputes, key=lambda dispute: -dispute.gap * dispute.chance)[:_DISPUTES_SHOWN]
    rows: list[list[Cell]] = [
        [rank, *map(state.move_name, (ours, theirs)), 100 * chance, 100 * gap]
        for rank, (state, ours, theirs, chance, gap) in enumerate(worst, 1)
    ]
    columns = ["Rank", "Policy", "Search", "Policy's chance, %", "Gap, %"]
    explained = [
        _explain(study.model, state, f"Disagreement {rank}: policy, then search", [ours, theirs])
        for rank, (state, ours, theirs, *_) in enumerate(worst, 1)
    ]
    return [Finding("Disagreements with a deep search", text, columns, rows), *explained]
