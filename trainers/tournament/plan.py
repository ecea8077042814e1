"""What a tournament consists of: who plays whom, from which openings, in which order."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from algorithms.policies import codingame
from algorithms.policies.spec import PolicySpec
from algorithms.registry import label_of
from trainers.matches.pairings import OPENING_PLIES, Pairing, paired_games
from trainers.matches.play import Entrant
from trainers.matches.spawned import make_player
from trainers.matches.sprt import Sprt
from uttt_env.errors import InputError
from uttt_env.games import state_class
from uttt_env.games.state import GameState
from uttt_env.kernels.rng import derive_seed

MAX_POLICIES = 32
Match = tuple[int, int]  # two entrants, the earlier one first


def default_rules(policies: Sequence[str], game: str) -> str:
    """CodinGame's rules if one of its bots takes part."""
    has_engine = any(PolicySpec.parse(spec).name == "engine" for spec in policies)
    return codingame.RULES if has_engine and state_class(game).game == "uttt" else "standard"


def numbered(names: list[str]) -> list[str]:
    """The names, with a number after each that comes more than once."""
    return [
        f"{name} #{names[: index + 1].count(name)}" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]


@dataclass(frozen=True)
class Plan:
    """Every two of `policies` play up to `games` games. With `sprt`, a decided match ends early."""

    policies: Sequence[str]
    games: int = 100
    seed: int = 0
    game: str = "uttt"
    rules: str | None = None  # by default, as `default_rules` says
    opening_plies: int | None = None  # by default, as `plies` says
    move_timeout: float | None = None
    sprt: Sprt | None = None

    def __post_init__(self) -> None:
        if not 2 <= len(self.policies) <= MAX_POLICIES:
            raise InputError(
                f"a tournament takes 2 to {MAX_POLICIES} policies, not {len(self.policies)}"
            )
        if any(spec.name == "human" for spec in self.specs):
            raise InputError("human cannot enter a tournament; use `uttt play`")
        _ = self.start  # refuses an unknown game or rule set

    @functools.cached_property
    def specs(self) -> list[PolicySpec]:
        return [PolicySpec.parse(spec) for spec in self.policies]

    @functools.cached_property
    def names(self) -> list[str]:
        """Each policy's label, or else its spelling."""
        return numbered(list(map(label_of, self.policies)))

    @functools.cached_property
    def start(self) -> GameState:
        return state_class(self.game)(self.rules or default_rules(self.policies, self.game))

    @property
    def plies(self) -> int:
        """Random moves before each pair: fewer on a tiny board, and none after a random deal."""
        if self.opening_plies is not None:
            return self.opening_plies
        is_dealt = self.start.dealt(0) is not self.start
        return 0 if is_dealt else min(OPENING_PLIES, max(1, self.start.num_actions // 9))

    @property
    def matches(self) -> list[Match]:
        return list(itertools.combinations(range(len(self.policies)), 2))

    def entrants(self) -> list[Entrant]:
        return [
            Entrant(
                name, functools.partial(make_player, text, self.seed, self.game), self.move_timeout
            )
            for name, text in zip(self.names, self.policies, strict=True)
        ]

    def schedule(self, is_decided: Callable[[Match], bool]) -> Iterator[Pairing]:
        """One game of each open match in turn, so a longer tournament extends a shorter one."""
        games = {match: self._games_of(match, index) for index, match in enumerate(self.matches)}
        while games:
            for match in list(games):
                if not is_decided(match) and (pairing := next(games[match], None)):
                    yield pairing
                else:
                    del games[match]

    def _games_of(self, match: Match, index: int) -> Iterator[Pairing]:
        has_engine = any(self.specs[entrant].name == "engine" for entrant in match)
        seed = derive_seed(self.seed, 3, index) if index else self.seed
        for pairing in paired_games(self.start, self.games, seed, 0 if has_engine else self.plies):
            yield dataclasses.replace(pairing, seats=tuple(match[side] for side in pairing.seats))
