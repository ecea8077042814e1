"""All that a run carries from one iteration to the next, and how it is saved and resumed."""

from collections.abc import Mapping

import numpy as np

from algorithms.networks.checkpoint import Network, add_tactical_inputs
from algorithms.networks.evaluator import ModuleFactory
from trainers.az.buffer import ReplayBuffer, Samples
from trainers.az.config import AZConfig
from trainers.az.learner import Learner
from trainers.runs.run import Run
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array
from uttt_env.kernels.rng import derive_seed


class Trainee:
    """The learner, its best network so far, and the replay buffer: fresh, or as last saved."""

    def __init__(self, run: Run[AZConfig], module: ModuleFactory | None) -> None:
        self._run = run
        config, kind = run.config, board_class(run.config.game)
        self.learner = Learner(config, module, derive_seed(config.seed, 0))
        self.buffer = ReplayBuffer(kind)
        self.best = self.learner.snapshot()
        if saved := run.saved_tensors:
            latest, self.best = (
                Network.from_stored(config.game, config.network, _under(name, saved))
                for name in ("learner", "best")
            )
            self.learner.restore(latest, _optimiser_state(config, saved))
            for iteration in saved["replay"].tolist():
                path = run.numbered_path("replay", iteration)
                self.buffer.by_iteration[iteration] = Samples.load(path, kind)
        elif start := config.starting_network():
            self.learner.restore(start, {})
            self.best = self.learner.snapshot()

    def save(self, iteration: int) -> dict[str, Array]:
        """Write the iteration's own files, and return the tensors for the run's state."""
        run = self._run
        self.buffer.by_iteration[iteration].save(run.numbered_path("replay", iteration))
        self.best.save(run.status.best)
        if run.is_due(iteration, run.config.checkpoint_every):
            self.best.save(run.numbered_path("checkpoints", iteration))
        groups = {
            "learner": self.learner.snapshot().tensors,
            "best": self.best.tensors,
            "optimiser": self.learner.optimiser_state(),
        }
        tensors = {
            f"{group}/{name}": got for group in groups for name, got in groups[group].items()
        }
        return tensors | {"replay": np.array(list(self.buffer.by_iteration))}

    def drop_old_samples(self) -> None:
        oldest = self._run.numbered_path("replay", min(self.buffer.by_iteration))
        for path in oldest.parent.glob("[0-9]*.safetensors"):
            if path.stem.isdecimal() and int(path.stem) < int(oldest.stem):
                path.unlink()


def _optimiser_state(config: AZConfig, saved: Mapping[str, Array]) -> dict[str, Array]:
    tensors = _under("optimiser", saved)
    if config.network.kind == "compact":
        add_tactical_inputs(config.game, tensors, "0.exp_avg")
        add_tactical_inputs(config.game, tensors, "0.exp_avg_sq", "mean")  # or steps leap
    return tensors


def _under(group: str, tensors: Mapping[str, Array]) -> dict[str, Array]:
    prefix = f"{group}/"
    return {key.removeprefix(prefix): got for key, got in tensors.items() if key.startswith(prefix)}
