"""Games as a learner sees them, and where they begin. Both Gymnasium envs are layers over this."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from gymnasium.error import ResetNeeded

from uttt_env.envs import stepping
from uttt_env.envs.opponents import Opponent, Opponents, Weights
from uttt_env.envs.stepping import EITHER, MOVER, PYTHON, UNSTARTED
from uttt_env.errors import InputError, choose, short_repr
from uttt_env.games.aec import playable_start, render, starting_position
from uttt_env.games.operations import ONGOING
from uttt_env.games.state import Observation
from uttt_env.games.states import as_actions
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import new_rng
from uttt_env.policy import ask, is_batched
from uttt_env.ultimate.state import State

Position: TypeAlias = State | str
StartPositions: TypeAlias = (
    Position | Iterable[Position] | Callable[[np.random.Generator], Position] | None
)


class Starts:
    """A list of positions or a sampler of them, under the rules of `empty`."""

    def __init__(self, given: StartPositions, empty: State) -> None:
        self._empty, self._sampler = empty, given if callable(given) else None
        if callable(given):
            return
        listed = [given] if isinstance(given, State | str) else given
        if not isinstance(listed, Iterable):
            raise InputError(f"start_positions is a list or a sampler, not {short_repr(given)}")
        self._records = self._as_records(listed)
        if not len(self._records):
            raise InputError("the list of start positions is empty")

    def draw(self, seeds: Array) -> Array:
        """A position's record for each of the 32-bit `seeds`."""
        if self._sampler is None:
            return self._records[seeds * len(self._records) >> 32]
        return self._as_records(map(self._sampler, map(np.random.default_rng, seeds)))

    def _as_records(self, positions: Iterable[Position]) -> Array:
        states = []
        for position in positions:
            try:
                states.append(playable_start(position, self._empty))
            except InputError as error:
                raise InputError(f"start position {short_repr(position)}: {error}") from None
        return State.records(states)


class Episodes:
    """`count` games, each with a generator of its own. `rows` says which of them a call is for."""

    def __init__(
        self,
        count: int,
        opponent: Opponent,
        seat: int | str,
        rules: str,
        illegal: str,
        weights: Weights,
        starts: StartPositions,
    ) -> None:
        self.opponents = Opponents(count, opponent, weights)
        self.all = np.arange(count)
        self.is_from_list = np.zeros(count, bool)  # [game]: whether its opponent was one of a list
        self._start, self._seat = State(rules), _seat_number(seat)
        self.set_starts(starts)
        self._illegal = choose("value of illegal", illegal, ("forfeit", "raise"))
        self._batch = stepping.Batch(
            positions=self._start.record().repeat(count),
            results=np.full(count, UNSTARTED, np.uint8),
            seats=np.zeros(count, np.uint8),
            repliers=np.zeros(count, np.uint8),
            opponents=np.zeros(count, np.int64),
            seeds=np.zeros(count, np.int64),
            previous=self._start.record().repeat(count),
            rewards=np.zeros(count),
            rngs=new_rng(None, count).reshape(count, 1),
        )

    @property
    def ended(self) -> Array:
        return self._batch.results != ONGOING

    @property
    def members(self) -> Array:
        """[game]: its opponent's place in the pool, as the pool was when the game began."""
        return self._batch.opponents

    def set_starts(self, starts: StartPositions) -> None:
        self._starts = None if starts is None else Starts(starts, self._start)

    def state(self, row: int) -> State:
        return State._holding(self._batch.positions[row : row + 1])

    def seed(self, seeds: dict[int, int]) -> None:
        """Seed the generators of some rows."""
        for row, seed in seeds.items():
            self._batch.rngs[row] = new_rng(seed)
        if seeds:
            self.opponents.seed(int(min(seeds.values())))

    def restart(self, rows: Array, options: dict[str, Any] | None = None) -> None:
        """Begin new games, and bring each to the learner's turn."""
        batch, start = self._batch, starting_position(self._start, options)
        starts, seat, is_given = start.record(), self._seat, start is not self._start
        if self._starts and not is_given:
            stepping.draw_seeds(batch, rows, seeds := np.empty(len(rows), np.int64))
            starts, is_given = self._starts.draw(seeds), True
        if options and "seat" in options:
            seat = _seat_number(options["seat"])
        elif is_given and seat == EITHER:
            seat = MOVER
        stepping.restart(batch, rows, starts, seat, self.opponents.pool)
        self.is_from_list[rows] = self.opponents.is_list
        self._let_policies_reply(rows, is_new=True)
        if (batch.results[rows] != ONGOING).any():
            batch.results[rows] = UNSTARTED
            raise InputError("the opponent's first move ended the game before the learner's turn")

    def step(self, rows: Array, actions: Array) -> Array:
        """Play an action and its reply in each of `rows`. Returns a reward for every game."""
        batch = self._batch
        if batch.results.max() == UNSTARTED:
            raise ResetNeeded("no game is going on: call reset() before step()")
        batch.rewards.fill(0)
        self._play(rows, actions, "the learner")
        self._let_policies_reply(rows)
        return batch.rewards.copy()

    def observe(self, rows: Array, players: Array | None = None) -> Observation:
        """New arrays with one entry for each of `rows`, by default as the learner sees them."""
        planes = np.empty((len(rows), *State.observation_shape), np.int8)
        masks = np.empty((len(rows), State.num_actions), np.int8)
        players = self._batch.seats if players is None else players
        stepping.observe(self._batch, rows, players, planes, masks)
        return {"observation": planes, "action_mask": masks}

    def render(self, row: int, mode: str | None) -> Any:
        state, previous = self.state(row), State._holding(self._batch.previous[row : row + 1])
        changed = np.flatnonzero(state.grid() != previous.grid()).tolist()
        return render(state, changed[0] if changed else None, mode)

    def _play(self, rows: Array, actions: Array, who: str) -> None:
        index = stepping.first_illegal(self._batch, rows, actions)
        if index >= 0:
            try:
                self.state(rows[index]).play(actions[index])
            except InputError as error:
                if self._illegal == "raise":
                    where = f" in game {rows[index]}" if len(self.all) > 1 else ""
                    raise InputError(f"{who}{where}: {error}") from None
                warnings.warn(f"{who} forfeits: {error}", stacklevel=4)
        stepping.play(self._batch, rows, actions)

    def _let_policies_reply(self, rows: Array, is_new: bool = False) -> None:
        batch = self._batch
        if batch.repliers.max() != PYTHON:
            return
        rows = rows[batch.repliers[rows] == PYTHON]
        try:
            for row in rows.tolist() if is_new else ():
                self.opponents.begin(row, batch.opponents[row], int(batch.seeds[row]))
            is_waiting = batch.positions["to_move"][rows] != batch.seats[rows]
            waiting = rows[is_waiting & (batch.results[rows] == ONGOING)]
            self._play(waiting, self._replies(waiting), "the opponent")
        except BaseException:
            batch.results[rows] = UNSTARTED  # or the learner would go on in the opponent's place
            raise

    def _replies(self, rows: Array) -> Array:
        turns: dict[int, list[int]] = {}
        for row in rows.tolist():
            turns.setdefault(id(self.opponents.playing[row]), []).append(row)
        replies = np.empty(len(self.all), np.int64)
        for group in turns.values():
            policy = self.opponents.playing[group[0]]
            if is_batched(policy):
                actions = policy(self.observe(np.array(group), 1 - self._batch.seats))
            else:
                actions = [ask(policy, self.state(row)) for row in group]
            replies[group] = as_actions(actions, len(group))
        return replies[rows]


def _seat_number(seat: object) -> int:
    number = {"0": 0, "x": 0, "1": 1, "o": 1, "random": EITHER}.get(str(seat).strip().lower())
    if number is None:
        raise InputError(f"a seat is 0 (X), 1 (O) or 'random', not {short_repr(seat)}")
    return number
