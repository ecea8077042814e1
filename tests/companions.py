"""Slow and plain versions of what the companion games do fast."""

import itertools
import random

DIRECTIONS = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]


def random_states(start, games):
    """Every state of some seeded random games."""
    for seed in range(games):
        rng, state = random.Random(seed), start.dealt(seed)
        yield state
        while not state.is_over:
            state = state.play(rng.choice(state.legal_actions()))
            yield state


def ray(cell, step):
    row, col = divmod(cell, 7)
    while 0 <= (row := row + step[0]) < 7 and 0 <= (col := col + step[1]) < 7:
        yield 7 * row + col


def isolation_moves(cells, own):
    """The cells after each legal action of the queen `own`."""
    other = "XO".replace(own, "")

    def changed(changes):
        return "".join(changes.get(at, held) for at, held in enumerate(cells))

    if own not in cells:
        return {at: changed({at: own}) for at in range(49) if cells[at] == "."}
    moves, start = {}, cells.index(own)
    for step in DIRECTIONS:
        for at, beyond in itertools.pairwise([*ray(start, step), None]):
            if cells[at] == ".":
                moves[at] = changed({start: "#", at: own})
                continue
            if cells[at] == other and beyond is not None and cells[beyond] == ".":
                moves[at] = changed({start: "#", at: own, beyond: other})
            break
    return moves


def territory_lead(cells, own):
    """The queens spread in step, and neither passes a cell that has been claimed."""
    fronts = [{at for at in range(49) if cells[at] == queen} for queen in (own, "XO".strip(own))]
    unclaimed, lead = {at for at in range(49) if cells[at] == "."}, 0
    while any(fronts):
        fronts = [
            {
                at
                for cell, step in itertools.product(front, DIRECTIONS)
                for at in itertools.takewhile(unclaimed.__contains__, ray(cell, step))
            }
            for front in fronts
        ]
        lead += len(fronts[0]) - len(fronts[1])
        unclaimed -= fronts[0] | fronts[1]
    return lead
