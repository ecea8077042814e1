"""The replay buffer: the samples of recent iterations, drawn under random symmetries."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from algorithms.search.puct import UNKNOWN_DRAW
from algorithms.tensor_files import TensorFormat
from trainers.episodes import Episodes
from uttt_env.errors import InputError
from uttt_env.games.operations import transform
from uttt_env.games.state import BoardState
from uttt_env.games.states import trusted
from uttt_env.kernels.compiler import Array, kernel

POLICY_STEPS = 255  # a probability is kept in one byte
_RECORDS = ("positions", "endings")


class Samples(NamedTuple):
    positions: Array  # the game's records [sample]
    policies: Array  # uint8 [sample, action]
    values: Array  # float32 [sample]: for the mover
    draws: Array  # float32 [sample]: 1 if the game was drawn, 0 if not, or UNKNOWN_DRAW
    endings: Array  # the game's records [sample]: the last position of the sample's game
    plies_left: Array  # uint8 [sample]: until then, or 0 where the ending was not stored

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def split(self, parts: int) -> list["Samples"]:
        arrays = (np.array_split(array, parts) for array in self)
        return [Samples(*part) for part in zip(*arrays, strict=True)]

    def episodes(self, kind: type[BoardState]) -> Episodes:
        return Episodes(trusted(kind, self.positions), trusted(kind, self.endings), self.plies_left)

    def save(self, path: Path) -> None:
        tensors = self._asdict()
        for name in _RECORDS:
            tensors[name] = tensors[name].view(np.uint8).reshape(len(self.values), -1)
        FORMAT.save(path, {"checksums": _checksums(tensors)}, tensors)

    @classmethod
    def load(cls, path: Path, kind: type[BoardState]) -> "Samples":
        header, tensors = FORMAT.load(path)
        stored, found = header.get("checksums", {}), _checksums(tensors)  # kernels trust the bytes
        if not isinstance(stored, dict) or any(found.get(key) != stored[key] for key in stored):
            raise InputError(f"{path}: damaged, since its checksums do not match")
        count = np.size(tensors.get("values", ()))
        expected = {
            "positions": ((count, kind.start.itemsize), np.uint8),
            "policies": ((count, kind.num_actions), np.uint8),
            "values": ((count,), np.float32),
            "draws": ((count,), np.float32),
            "endings": ((count, kind.start.itemsize), np.uint8),
            "plies_left": ((count,), np.uint8),
        }
        if {name: (got.shape, got.dtype) for name, got in tensors.items()} != expected:
            raise InputError(f"{path}: these are not samples of {kind.game}")
        records = {name: tensors[name].view(kind.start.dtype).ravel() for name in _RECORDS}
        return cls(**tensors | records)


def _checksums(tensors: dict[str, Array]) -> dict[str, int]:
    return {name: zlib.crc32(tensor.data) for name, tensor in tensors.items()}


def _unknown_draws(header: object, tensors: dict[str, Array]) -> None:
    tensors["draws"] = np.full_like(tensors["values"], UNKNOWN_DRAW)


def _unknown_endings(header: object, tensors: dict[str, Array]) -> None:
    tensors["endings"] = np.zeros_like(tensors["positions"])
    tensors["plies_left"] = np.zeros_like(tensors["values"], np.uint8)


# Positions are stored as the bytes of the game's record, so a new layout needs a new version.
FORMAT = TensorFormat("uttt-samples", 3, {1: _unknown_draws, 2: _unknown_endings}, size_limit=2**40)


class ReplayBuffer:
    def __init__(self, kind: type[BoardState]) -> None:
        self._kind = kind
        self.by_iteration: dict[int, Samples] = {}

    def __len__(self) -> int:
        return sum(len(samples.values) for samples in self.by_iteration.values())

    def add(self, iteration: int, samples: Samples, window: int) -> None:
        """Keep `window` iterations, but at first only the newer half: early games age quickly."""
        self.by_iteration[iteration] = samples
        oldest = iteration - min(window, iteration // 2 + 1) + 1
        self.by_iteration = {n: kept for n, kept in self.by_iteration.items() if n >= oldest}

    def draw(self, count: int, rng: np.random.Generator) -> Samples:
        """Uniformly, with replacement, and each under a symmetry of its own."""
        moves, parts = self._kind.action_symmetries, list(self.by_iteration.values())
        batch = Samples(*(np.empty((count, *array.shape[1:]), array.dtype) for array in parts[0]))
        sizes = np.array([len(part.values) for part in parts])
        shares = np.split(
            rng.permutation(count), rng.multinomial(count, sizes / sizes.sum()).cumsum()
        )
        for part, rows in zip(parts, shares, strict=False):
            picks = rng.integers(len(part.values), size=len(rows))
            _fill(batch, rows, part, picks, rng.integers(len(moves), size=len(rows)), moves)
        return batch


@kernel
def _fill(
    batch: Samples, rows: Array, samples: Samples, picks: Array, symmetries: Array, moves: Array
) -> None:
    for index, row in enumerate(rows):
        pick, symmetry = picks[index], symmetries[index]
        batch.positions[row] = samples.positions[pick]
        transform(batch.positions[row], symmetry)
        source, target = samples.policies[pick], batch.policies[row]
        for action, moved in enumerate(moves[symmetry]):
            target[moved] = source[action]
        batch.values[row], batch.draws[row] = samples.values[pick], samples.draws[pick]
        batch.endings[row], batch.plies_left[row] = samples.endings[pick], samples.plies_left[pick]
        transform(batch.endings[row], symmetry)
