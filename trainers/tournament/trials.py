"""Loading every player once before a tournament, so that no match waits on one that is broken."""

import contextlib
import functools
import itertools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from algorithms.policies.registry import PolicySpec
from trainers.evaluation.openings import default_plies, drawn_openings
from trainers.evaluation.play import RESET_SECONDS, call_within
from trainers.evaluation.players import BATCH, Player
from trainers.evaluation.spawned import PolicyProcesses, SpawnedPolicy, load_kernels
from trainers.workers import Workers
from uttt_env.errors import Failure
from uttt_env.games import state_class
from uttt_env.policy import ask
from uttt_env.records.record import GameRecord

_ASKED = 3  # positions


class Trial(NamedTuple):
    player: Player  # as it enters
    fault: str = ""  # why it forfeits every game
    output: bytes = b""  # the start of its log


def try_all(players: list[Player], workers: Workers) -> list[Trial]:
    """A mistake in a spelling is the caller's, and is raised. A hand-in's is its own loss."""
    trials = {player.name: Trial(player.tried()) for player in players if not player.hand_in}
    hand_ins = [player for player in players if player.hand_in]
    job = functools.partial(_trial_job, hand_ins)  # which takes a user's own game to each worker
    trials |= {trial.player.name: trial for trial in workers.map(job, range(len(hand_ins)))}
    return [trials[player.name] for player in players]


@contextlib.contextmanager
def _trial_job(players: list[Player]) -> Iterator[Callable[[int], Trial]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(PolicyProcesses()) as processes,
    ):
        yield lambda number: _trial(processes, Path(folder), players[number])


def _trial(processes: PolicyProcesses, folder: Path, player: Player) -> Trial:
    assert player.recipe and player.hand_in
    log = folder / player.name.encode(errors="replace").hex()[:200]
    policy = processes.policy_for(player.name, replace(player.recipe, log=log))
    if not (fault := _fault_of(policy, player.move_timeout or RESET_SECONDS)):
        note = f"[The agent is {player.hand_in.agent()}.]\n".encode(errors="replace")
        return Trial(replace(player, batch=BATCH if policy.batched else 1), "", note)
    policy.close()
    stand_in = Player(player.name, functools.partial(_Forfeiter, fault), spec=PolicySpec("py", {}))
    printed = log.read_bytes() if log.exists() else b""
    return Trial(stand_in, fault, f"[{fault}]\n".encode(errors="replace") + printed)


def _fault_of(policy: SpawnedPolicy, seconds: float) -> str:
    """One that never answers would otherwise take its whole time in every game."""
    load_kernels(start := state_class(policy.recipe.game)())
    for deal, moves in itertools.islice(drawn_openings(start, default_plies(start), 0), _ASKED):
        *_, state = GameRecord(deal, moves).states()
        try:
            call_within(RESET_SECONDS, policy.load)
        except (Failure, TimeoutError) as error:
            return f"it cannot be loaded: {error}"
        with contextlib.suppress(TimeoutError):
            with contextlib.suppress(Failure):  # which costs it a game, and the others no time
                call_within(RESET_SECONDS, policy.reset, 0)
                call_within(seconds, ask, policy, state)
            return ""
    return f"it gave no move within {seconds:g} s in any of {_ASKED} positions"


@dataclass
class _Forfeiter:
    """In place of a hand-in's policy. It loses before the first move."""

    fault: str

    def reset(self, seed: int) -> None:
        raise Failure(self.fault)
