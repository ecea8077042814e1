"""The kernels behind the Gymnasium envs. Each works through the `rows` of a batch of games."""

from typing import NamedTuple

from uttt_env.games import operations
from uttt_env.games.operations import ONGOING
from uttt_env.kernels.compiler import Array, Record, inline, kernel
from uttt_env.kernels.rng import random_below, random_bits, random_fraction
from uttt_env.ultimate.rules import CELLS

UNSTARTED = ONGOING + 1  # as a game's `result`: it must be reset before it is stepped
NOBODY, KERNEL, PYTHON = range(3)  # who replies to the learner
EITHER, MOVER = 2, 3  # as a seat: drawn for each game, or the side that is to move at its start


class Batch(NamedTuple):
    """One entry a game."""

    positions: Array  # the game's records
    results: Array  # uint8: as in the position, unless the game was forfeited
    seats: Array  # uint8: the learner's player; with nobody to reply, the player to move
    repliers: Array  # uint8: NOBODY, KERNEL or PYTHON
    opponents: Array  # int64: which member of the pool
    seeds: Array  # int64: for that member's `reset`
    previous: Array  # the game's records: before the last move, so that it can be drawn
    rewards: Array  # float64: for the learner, from its last move and the reply
    rngs: Array  # uint64 [game, 1]


class Pool(NamedTuple):
    """One entry an opponent."""

    repliers: Array  # uint8: NOBODY, KERNEL or PYTHON
    cumulative: Array  # float64: the chance of drawing it or an earlier one; the last is 1


@kernel
def draw_seeds(batch: Batch, rows: Array, seeds: Array) -> None:
    for index, row in enumerate(rows):
        seeds[index] = random_bits(batch.rngs[row])


@kernel
def restart(batch: Batch, rows: Array, starts: Array, seat: int, pool: Pool) -> None:
    """Begin new games, from one start or from one each. An opponent in the kernel opens at once."""
    for index, row in enumerate(rows):
        rng, start = batch.rngs[row], starts[index % len(starts)]
        batch.positions[row] = batch.previous[row] = start
        if seat == EITHER:
            batch.seats[row] = random_below(rng, 2)
        else:
            batch.seats[row] = start.to_move if seat == MOVER else seat
        batch.opponents[row] = _draw_member(pool, rng)
        batch.repliers[row] = pool.repliers[batch.opponents[row]]
        batch.seeds[row] = random_bits(rng)
        _reply(batch, row)


@kernel
def first_illegal(batch: Batch, rows: Array, actions: Array) -> int:
    """An index into `rows` and `actions`, or -1."""
    for index, row in enumerate(rows):
        if not _is_legal(batch.positions[row], actions[index]):
            return index
    return -1


@kernel
def play(batch: Batch, rows: Array, actions: Array) -> None:
    """Make one move in each game, and the random opponent's reply. An illegal move loses."""
    for index, row in enumerate(rows):
        position, learner = batch.positions[row], batch.seats[row]
        if _is_legal(position, actions[index]):
            batch.previous[row] = position
            operations.play(position, actions[index])
            _reply(batch, row)
        else:
            batch.results[row] = 1 - position.to_move
        batch.rewards[row] = (batch.results[row] == learner) - (batch.results[row] == 1 - learner)


@kernel
def observe(batch: Batch, rows: Array, players: Array, planes: Array, masks: Array) -> None:
    """Write what `players[row]` sees of each game."""
    for index, row in enumerate(rows):
        position, player = batch.positions[row], players[row]
        operations.observe(position, player, planes[index])
        is_over = batch.results[row] != ONGOING  # after a forfeit, the position itself is not
        operations.write_mask(position, 1 - position.to_move if is_over else player, masks[index])


@inline
def _draw_member(pool: Pool, rng: Array) -> int:
    member, fraction = 0, random_fraction(rng)
    while pool.cumulative[member] < fraction:
        member += 1
    return member


@inline
def _is_legal(position: Record, action: int) -> bool:
    return 0 <= action < CELLS and operations.is_legal(position, action)


@inline
def _reply(batch: Batch, row: int) -> None:
    position = batch.positions[row]
    is_opponents_turn = position.result == ONGOING and position.to_move != batch.seats[row]
    if batch.repliers[row] == NOBODY:
        batch.seats[row] = position.to_move
    elif batch.repliers[row] == KERNEL and is_opponents_turn:
        batch.previous[row] = position
        operations.play_random(position, batch.rngs[row])
    batch.results[row] = position.result
