"""The settings of `uttt train-az`, whose defaults are the same for every network and game."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from algorithms.machine import installed_memory
from algorithms.networks.checkpoint import Architecture
from algorithms.networks.presets import GumbelMoves
from algorithms.options import Device, Fraction, Integer, Positive, Threads
from trainers.core.config import Count, CountOrZero, Section, one_of, setting
from trainers.core.network_config import NetworkConfig, NotNegative, OptimizerConfig
from uttt_env.errors import InputError
from uttt_env.games import board_class
from uttt_env.games.operations import MAX_PLIES

_GAMES_IN_KERNEL, _GAMES_IN_TORCH = 32, 320  # side by side; a call into torch needs a large batch

Simulations = Annotated[Integer, Field(ge=1, le=10**6)]
Plies = Annotated[Integer, Field(ge=0, le=MAX_PLIES)]
Search = Annotated[str, one_of("puct", "gumbel")]
Backend = Annotated[str, one_of("threads", "ray")]


class SelfPlayConfig(Section, frozen=True):
    games: Count = setting(640, "an iteration")
    parallel_games: Count | None = setting(
        None, f"on a worker; null is {_GAMES_IN_KERNEL}, or {_GAMES_IN_TORCH} as a batch for torch"
    )
    simulations: Simulations = setting(40, "a move")
    deep_simulations: Simulations | None = setting(None, "a move, in the plies that decide a game")
    deep_from: Plies = setting(16, "the first of those plies")
    deep_until: Plies = setting(39, "the last of them")
    search: Search = setting("puct", "how the root explores; or gumbel")
    exploration: Positive = setting(0.8, "c_puct")
    noise_alpha: Positive = setting(0.6, "puct: of the Dirichlet noise at the root")
    noise_fraction: Fraction = setting(0.25, "puct: the noise's share of the prior")
    sampled_plies: Plies = setting(
        0, "until this ply, moves are drawn by visits, unless gumbel picks"
    )
    move_noise: Fraction = setting(0.05, "puct: noise on the values that choose later moves")
    gumbel_moves: GumbelMoves = setting(8, "gumbel: moves that sequential halving starts with")
    gumbel_scale: Positive = setting(1.0, "gumbel: c_scale, the values' weight against the prior")
    random_plies: Plies = setting(10, "each game opens with 0 to this many random moves")
    td_lambda: Fraction = setting(0.75, "value targets: 1 is the outcome, 0 the search's value")
    overlap: bool | None = setting(
        None, "play the next games while the learner works; null: on Ray, or if it has one thread"
    )

    @model_validator(mode="after")
    def _has_deep_plies(self) -> Self:
        if self.deep_simulations and self.deep_from > self.deep_until:
            raise InputError("selfplay.deep_from must not come after selfplay.deep_until")
        return self


class LearnerConfig(OptimizerConfig, frozen=True):
    window: Count = setting(40, "iterations of games in the replay buffer, once it has grown")
    samples_per_position: Positive = setting(5.0, "how often a position is learned from")
    value_weight: Positive = setting(10.0, "of the value loss, beside the policy loss")
    sparsity: NotNegative = setting(0.0, "a price on active units, which slow a compact network")


class ArenaConfig(Section, frozen=True):
    gating: bool = setting(False, "whether a new network must win here to take over self-play")
    promote_at: Fraction = setting(0.55, "the score that it then needs against the best so far")
    every: Count = setting(10, "iterations between matches")
    games: Count = setting(128, "in each match")
    simulations: Simulations = setting(32, "a move, for both networks")


class EvalConfig(Section, frozen=True):
    every: CountOrZero = setting(20, "iterations between matches; 0 for none")
    games: Count = setting(64, "against each of mcts and heuristic")
    simulations: Simulations = setting(8, "a move, for the network")
    opponent_simulations: Simulations = setting(800, "a move, for the opponents")


class WorkersConfig(Section, frozen=True):
    backend: Backend = setting("threads", "or ray")
    count: Threads | None = setting(None, "null is one a core")
    address: str | None = setting(None, "ray: a cluster's head, as host:port; null starts one here")


class AZConfig(NetworkConfig, frozen=True):
    """AlphaZero with the pattern network: about ten minutes on two cores."""

    iterations: Count = setting(200, "raise it to go on with a finished run")
    selfplay: SelfPlayConfig = SelfPlayConfig()
    learner: LearnerConfig = LearnerConfig()
    arena: ArenaConfig = ArenaConfig()
    eval: EvalConfig = setting(EvalConfig(), "the curves under eval/, for the learner's network")
    workers: WorkersConfig = WorkersConfig()

    @model_validator(mode="after")
    def _has_ray_for_an_address(self) -> Self:
        if self.workers.address is not None and self.workers.backend != "ray":
            raise InputError("workers.address goes only with workers.backend: ray")
        return self

    @property
    def learning_device(self) -> Device:
        return "cpu" if self.architecture.runs_in_kernel and self.device == "auto" else self.device

    @property
    def overlaps(self) -> bool:
        """Whether the next iteration's games are played while the learner works."""
        if self.selfplay.overlap is not None:
            return self.selfplay.overlap
        return self.learner.threads == 1 or self.workers.backend == "ray"

    def parallel_games(self, architecture: Architecture) -> int:
        """How many games a worker plays side by side with such a network."""
        usual = _GAMES_IN_KERNEL if architecture.runs_in_kernel else _GAMES_IN_TORCH
        return self.selfplay.parallel_games or usual

    def check_machine(self) -> None:
        super().check_machine()
        play, available = self.selfplay, installed_memory()
        kind, games = board_class(self.game), max(play.games, self.arena.games, self.eval.games)
        side_by_side = min(games, self.parallel_games(self.architecture))
        if side_by_side * kind.max_moves * kind.num_actions > available:
            raise InputError("selfplay.parallel_games is too much for memory")
        game_bytes = kind.max_moves / 2 * (2 * kind.start.itemsize + kind.num_actions)
        if play.games * min(self.learner.window, self.iterations) * game_bytes > available:
            raise InputError("selfplay.games times learner.window is too much for memory")
