"""What an AlphaZero run carries between iterations beside its learner, and how that is stored."""

import numpy as np

from algorithms.networks.packing import from_group
from algorithms.networks.torch_io import as_searched
from trainers.az.buffer import ReplayBuffer, Samples
from trainers.az.config import AZConfig
from trainers.core.folder import numbered_files
from trainers.core.learner import Learner
from trainers.core.run import Run, numbered_path
from trainers.core.start import state_of
from uttt_env.games import board_class
from uttt_env.kernels.compiler import Array


class TrainingState:
    """The best network so far, and the replay buffer: fresh, or as last saved."""

    def __init__(self, run: Run[AZConfig], learner: Learner) -> None:
        self._run, self.learner = run, learner
        kind, saved, network = board_class(run.config.game), run.saved_tensors, learner.snapshot()
        self.best = as_searched(network.with_stored(from_group("best", saved) or network.tensors))
        # It plays the next iteration's games. When those overlap learning, it lags behind the best.
        player = from_group("player", saved)
        self.player = as_searched(network.with_stored(player)) if player else self.best
        self.promotions = int(saved["promotions"]) if saved else 0
        self.buffer = ReplayBuffer(kind)
        for iteration in saved["replay"].tolist() if saved else ():
            path = numbered_path(run.path, "replay", iteration)
            self.buffer.by_iteration[iteration] = Samples.load(path, kind)

    def save(self, iteration: int) -> dict[str, Array]:
        """Write the iteration's samples, and return the tensors for the run's state."""
        self.buffer.by_iteration[iteration].save(numbered_path(self._run.path, "replay", iteration))
        player = self.player.tensors if self._run.config.overlaps else {}
        return state_of(self.learner, best=self.best.tensors, player=player) | {
            "replay": np.array(list(self.buffer.by_iteration)),
            "promotions": np.array(self.promotions),
        }

    def drop_old_samples(self) -> None:
        for iteration, path in numbered_files(self._run.path, "replay").items():
            if iteration < min(self.buffer.by_iteration):
                path.unlink()
