"""What networks that run in torch learn in a fixed time: a plain MLP, and the small ResNet."""

import statistics
import tempfile
from collections.abc import Iterator

from torch import Tensor, nn

from scripts.benchmarks.harness import ROOT, Figure
from trainers.az.train import train_az
from trainers.evaluation.ladder import rate

ON_REQUEST = True
SECONDS, SEEDS, GAMES = 100, 3, 200


class MLP(nn.Module):
    """The network of the manual's recipe for one's own."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(810, 64), nn.ReLU(), nn.Linear(64, 82))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        out = self.body(observations)
        return out[:, :81], out[:, 81].tanh()


def learned(what: str, preset: str | None = None, module: str | None = None) -> Figure:
    config, results = preset and ROOT / "configs" / preset, []
    for seed in range(SEEDS):
        with tempfile.TemporaryDirectory() as folder:
            settings = [f"time_limit={SECONDS}", "eval.every=0", f"seed={seed}"]
            status = train_az(config, folder, settings, module=module)
            player = f"az:checkpoint={folder},simulations=32"
            rated = rate(player + (f",module={module}" if module else ""), GAMES)
        results.append((rated, status))
    each = (
        f"{got.elo:.0f} ({got.low:.0f} to {got.high:.0f}) in {run.seconds:.0f} s"
        for got, run in results
    )
    mean = statistics.fmean(rated.elo for rated, _ in results)
    return Figure(f"{what}: Elo at 32 simulations", f"{mean:.0f}, from {', '.join(each)}")


def run() -> Iterator[Figure]:
    yield learned("An MLP with the default settings", module=f"{__name__}.MLP")
    yield learned("az_resnet_cpu.yaml", preset="az_resnet_cpu.yaml")
