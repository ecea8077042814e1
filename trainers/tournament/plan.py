"""What a tournament consists of: who plays whom, from which openings, in which order."""

import dataclasses
import functools
import itertools
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from algorithms.policies import codingame
from trainers.evaluation.hand_ins import HandIn, with_hand_ins
from trainers.evaluation.openings import Opening, Openings, default_plies, read_openings
from trainers.evaluation.pairings import Pairing, paired_games
from trainers.evaluation.players import GivenPlayer, Player
from trainers.evaluation.statistics import Sprt
from uttt_env.errors import InputError
from uttt_env.games import state_class, typed_game
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import derive_seed

MAX_POLICIES = 500
HAND_IN_TIMEOUT = 10.0  # seconds a move, so that one endless loop does not stop the tournament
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

    A policy is a spelling, a `.py` file or a folder of them, a callable, or a pair of a label and
    a callable.
    """

    policies: Sequence[Any]
    games: int = 100
    seed: int = 0
    game: Any = "uttt"  # a name, or a subclass of `uttt_env.Game`
    rules: str | None = None  # by default, as `default_rules` says
    opening_plies: int | None = None  # by default, as `default_plies` says
    move_timeout: float | None = None
    sprt: Sprt | None = None
    gauntlet: bool = False  # only the first policy's matches are played
    openings: str | os.PathLike[str] | None = None  # `even`, or a file, in place of random moves

    def __post_init__(self) -> None:
        object.__setattr__(self, "game", typed_game(self.game))
        object.__setattr__(self, "policies", with_hand_ins(self.policies))
        if not 2 <= len(self.policies) <= MAX_POLICIES:
            raise InputError(
                f"a tournament takes 2 to {MAX_POLICIES} policies, not {len(self.policies)}"
            )
        if any(player.spec.name == "human" for player in self.players):
            raise InputError("human cannot enter a tournament; use `uttt play`")
        if self.openings and any(player.spec.name == "engine" for player in self.players):
            raise InputError("an engine plays from the empty board, so it cannot take --openings")
        _ = self.start, self.book  # which refuse an unknown game or rule set, and a bad file

    @functools.cached_property
    def players(self) -> list[Player]:
        players = [Player.of(each, self.seed, self.game) for each in self.policies]
        return [
            dataclasses.replace(
                player,
                name=name,
                move_timeout=self.move_timeout or (HAND_IN_TIMEOUT if player.hand_in else None),
            )
            for name, player in zip(numbered([each.name for each in players]), players, strict=True)
        ]

    @functools.cached_property
    def names(self) -> list[str]:
        """Each policy's label, or else its spelling."""
        return [player.name for player in self.players]

    @functools.cached_property
    def spellings(self) -> list[str]:
        """A callable has none, so its name stands in. A hand-in's is the same wherever it lies."""
        return [
            each.strip()
            if isinstance(each, str)
            else Player.of(each).name + ".py" * isinstance(each, HandIn)
            for each in self.policies
        ]

    @property
    def has_callable(self) -> bool:
        return any(player.is_borrowed for player in self.players)

    @functools.cached_property
    def start(self) -> GameState:
        return state_class(self.game)(self.rules or default_rules(self.policies, self.game))

    @property
    def plies(self) -> int:
        """Random moves before each pair."""
        return default_plies(self.start) if self.opening_plies is None else self.opening_plies

    @functools.cached_property
    def book(self) -> list[Opening]:
        """Those that `openings` names."""
        return read_openings(self.openings, self.start, self.opening_plies) if self.openings else []

    @functools.cached_property
    def matches(self) -> list[Match]:
        every = itertools.combinations(range(len(self.policies)), 2)
        return [match for match in every if match[0] == 0 or not self.gauntlet]

    @functools.cached_property
    def _seeds(self) -> dict[Match, int]:
        """A hand-in's matches go by names, so that a late one changes no other match."""
        numbers, seeds = itertools.count(), {}
        for match in self.matches:
            if any(self.players[entrant].hand_in for entrant in match):
                names = (self.names[entrant].encode(errors="replace") for entrant in match)
                seeds[match] = derive_seed(self.seed, 4, *map(zlib.crc32, names))
            else:
                number = next(numbers)
                seeds[match] = derive_seed(self.seed, 3, number) if number else self.seed
        return seeds

    def games_of(self, match: Match) -> Iterator[Pairing]:
        has_engine = any(self.players[entrant].spec.name == "engine" for entrant in match)
        openings: Openings = 0 if has_engine else self.book or self.plies
        for pairing in paired_games(self.start, self.games, self._seeds[match], openings):
            yield dataclasses.replace(pairing, seats=tuple(match[side] for side in pairing.seats))


class Schedule:
    """The games of a plan that are still to be played."""

    def __init__(self, plan: Plan) -> None:
        self._games = {match: plan.games_of(match) for match in plan.matches}
        self._taken, self._most = dict.fromkeys(self._games, 0), plan.games

    def take(self, match: Match) -> Pairing | None:
        """A match's next game, if it has one."""
        self._taken[match] += 1
        pairing = next(self._games[match], None)
        if self._taken[match] == self._most:
            self._games[match] = iter(())  # which frees its generator of openings
        return pairing

    def by_match(self, is_stopped: Callable[[Match], bool]) -> Iterator[Pairing]:
        """One match after another, for players that take time to load."""
        for match in list(self._games):
            while not is_stopped(match) and (pairing := self.take(match)):
                yield pairing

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
