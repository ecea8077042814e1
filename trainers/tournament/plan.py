"""What a tournament consists of: who plays whom, from which openings, in which order."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from algorithms.policies import codingame
from algorithms.policies.registry import PolicySpec
from trainers.evaluation.pairings import Pairing, default_plies, paired_games
from trainers.evaluation.players import GivenPlayer, Player
from trainers.evaluation.statistics import Sprt
from uttt_env.errors import InputError
from uttt_env.games import state_class, typed_game
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import derive_seed

MAX_POLICIES = 32
Match = tuple[int, int]  # two entrants, the earlier one first


def default_rules(policies: Sequence[GivenPlayer], game: str) -> str:
    """CodinGame's rules if one of its bots takes part."""
    has_engine = any(Player.of(player).spec.name == "engine" for player in policies)
    return codingame.RULES if has_engine and state_class(game).game == "uttt" else "standard"


def numbered(names: list[str]) -> list[str]:
    """The names, with a number after each that comes more than once."""
    return [
        f"{name} #{names[: index + 1].count(name)}" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]


@dataclass(frozen=True)
class Plan:
    """Every two of `policies` play up to `games` games. With `sprt`, a decided match ends early.

    A policy is a spelling, a callable, or a pair of a label and a callable.
    """

    policies: Sequence[GivenPlayer]
    games: int = 100
    seed: int = 0
    game: Any = "uttt"  # a name, or a subclass of `uttt_env.Game`
    rules: str | None = None  # by default, as `default_rules` says
    opening_plies: int | None = None  # by default, as `default_plies` says
    move_timeout: float | None = None
    sprt: Sprt | None = None
    gauntlet: bool = False  # only the first policy's matches are played

    def __post_init__(self) -> None:
        object.__setattr__(self, "game", typed_game(self.game))
        if not 2 <= len(self.policies) <= MAX_POLICIES:
            raise InputError(
                f"a tournament takes 2 to {MAX_POLICIES} policies, not {len(self.policies)}"
            )
        if any(spec.name == "human" for spec in self.specs):
            raise InputError("human cannot enter a tournament; use `uttt play`")
        _ = self.start  # refuses an unknown game or rule set

    @functools.cached_property
    def specs(self) -> list[PolicySpec]:
        return [Player.of(each).spec for each in self.policies]

    @functools.cached_property
    def names(self) -> list[str]:
        """Each policy's label, or else its spelling."""
        return numbered([Player.of(each).name for each in self.policies])

    @property
    def spellings(self) -> list[str]:
        """A callable has none, so its name stands in."""
        return [
            each.strip() if isinstance(each, str) else Player.of(each).name
            for each in self.policies
        ]

    @property
    def has_callable(self) -> bool:
        return not all(isinstance(player, str) for player in self.policies)

    @functools.cached_property
    def start(self) -> GameState:
        return state_class(self.game)(self.rules or default_rules(self.policies, self.game))

    @property
    def plies(self) -> int:
        """Random moves before each pair."""
        return default_plies(self.start) if self.opening_plies is None else self.opening_plies

    @property
    def matches(self) -> list[Match]:
        every = itertools.combinations(range(len(self.policies)), 2)
        return [match for match in every if match[0] == 0 or not self.gauntlet]

    def entrants(self) -> list[Player]:
        return [
            dataclasses.replace(
                Player.of(player, self.seed, self.game), name=name, move_timeout=self.move_timeout
            )
            for name, player in zip(self.names, self.policies, strict=True)
        ]

    def games_of(self, match: Match, index: int) -> Iterator[Pairing]:
        """The games of the match that is at `index` in `matches`."""
        has_engine = any(self.specs[entrant].name == "engine" for entrant in match)
        seed = derive_seed(self.seed, 3, index) if index else self.seed
        for pairing in paired_games(self.start, self.games, seed, 0 if has_engine else self.plies):
            yield dataclasses.replace(pairing, seats=tuple(match[side] for side in pairing.seats))


class Schedule:
    """The games of a plan that are still to be played."""

    def __init__(self, plan: Plan) -> None:
        self._games = {match: plan.games_of(match, at) for at, match in enumerate(plan.matches)}
        self._taken = dict.fromkeys(self._games, 0)

    def take(self, match: Match) -> Pairing | None:
        """A match's next game, if it has one."""
        self._taken[match] += 1
        return next(self._games[match], None)

    def in_rounds(self, is_stopped: Callable[[Match], bool]) -> Iterator[Pairing]:
        """One game of each open match in turn, so a longer tournament extends a shorter one."""
        going_on = list(self._games)
        while going_on:
            least = min(self._taken[match] for match in going_on)
            for match in [match for match in going_on if self._taken[match] == least]:
                if not is_stopped(match) and (pairing := self.take(match)):
                    yield pairing
                else:
                    going_on.remove(match)
