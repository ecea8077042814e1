"""All that a run carries from one iteration to the next, and how it is saved and resumed."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from algorithms.networks.checkpoint import ModuleFactory, Network, add_tactical_inputs
from algorithms.networks.torch_io import new_module, weights_of
from trainers.az.buffer import ReplayBuffer, Samples
from trainers.az.config import AZConfig
from trainers.az.learner import Learner, OptimizerFactory
from trainers.az.loss import Loss
from trainers.runs.optimizer_state import optimizer_arrays, restore_optimizer
from trainers.runs.run import Run
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import derive_seed


def untrained_network(config: AZConfig, factory: ModuleFactory | None = None) -> Network:
    blank = Network(config.game, config.network, {}, factory)
    return replace(blank, tensors=weights_of(new_module(blank, derive_seed(config.seed, 0))))


class TrainingState:
    """The learner, the best network so far, and the replay buffer: fresh, or as last saved."""

    def __init__(
        self,
        run: Run[AZConfig],
        network: Network,
        loss: Loss | None,
        optimizer: OptimizerFactory | None,
    ) -> None:
        self._run, config, saved = run, run.config, run.saved_tensors
        kind = board_class(config.game)
        if saved:
            network = network.with_stored(_under("learner", saved))
        elif start := config.starting_network():
            network = network.with_stored(start.tensors)
        self.learner, self.buffer = Learner(network, config, loss, optimizer), ReplayBuffer(kind)
        self.best = network.with_stored(_under("best", saved)) if saved else network
        # It plays the next iteration's games. When those overlap learning, it lags behind the best.
        self.player = network.with_stored(_under("player", saved) or self.best.tensors)
        self.promotions = int(
            saved.get("promotions", run.status.metrics.get("arena/promotions", 0))
        )
        if saved:
            restore_optimizer(self.learner.optimizer, _optimizer_state(config, saved))
            for iteration in saved["replay"].tolist():
                path = run.numbered_path("replay", iteration)
                self.buffer.by_iteration[iteration] = Samples.load(path, kind)

    def save(self, iteration: int, result: Network) -> dict[str, Array]:
        """Write the iteration's own files, and return the tensors for the run's state."""
        run = self._run
        self.buffer.by_iteration[iteration].save(run.numbered_path("replay", iteration))
        result.save(run.status.best)
        run.keep_checkpoint(iteration, self.learner.candidate())
        groups = {
            "learner": self.learner.snapshot().tensors,
            "best": self.best.tensors,
            "player": self.player.tensors if run.config.overlaps else {},
            "optimiser": optimizer_arrays(self.learner.optimizer),
        }
        tensors = {
            f"{group}/{name}": got for group in groups for name, got in groups[group].items()
        }
        replay = np.array(list(self.buffer.by_iteration))
        return tensors | {"replay": replay, "promotions": np.array(self.promotions)}

    def drop_old_samples(self) -> None:
        oldest = self._run.numbered_path("replay", min(self.buffer.by_iteration))
        for path in oldest.parent.glob("[0-9]*.safetensors"):
            if path.stem.isdecimal() and int(path.stem) < int(oldest.stem):
                path.unlink()


def _optimizer_state(config: AZConfig, saved: Mapping[str, Array]) -> dict[str, Array]:
    tensors = _under("optimiser", saved)
    if config.network.kind == "compact":
        add_tactical_inputs(config.game, tensors, "0.exp_avg")
        add_tactical_inputs(config.game, tensors, "0.exp_avg_sq", "mean")  # or steps leap
    return tensors


def _under(group: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    prefix = f"{group}/"
    return {key.removeprefix(prefix): got for key, got in tensors.items() if key.startswith(prefix)}
