"""The formats of a run's own files, with all that is known of their earlier versions."""

import json
from typing import Any

import numpy as np

from algorithms.networks.checkpoint import add_draw_head, add_tactical_inputs, drop_compiled_names
from algorithms.tensor_files import TensorFormat
from uttt_env.formats import Format
from uttt_env.kernels.compiler import Array
from uttt_env.ultimate.state import State

_OPTIMIZER = "optimiser/"


def _run_1_to_2(marker: dict[str, Any], settings: dict[str, Any]) -> None:
    """Say what an AlphaZero run left unsaid: 0.1.0 lacked three keys, and in 0.2.0 the defaults
    for overlap and for the games side by side were others."""
    if marker["trainer"] != "az":
        return
    then = {
        "selfplay.move_noise": "0.0",
        "learner.optimizer": "adamw",
        "learner.averaging": "false",
    }
    settings |= then | settings
    if settings.get("network.kind") not in ("resnet", "custom"):
        if settings.get("selfplay.parallel_games") == "32":
            settings["selfplay.parallel_games"] = None
    elif settings.get("workers.backend") != "ray":
        settings["selfplay.overlap"] = settings.get("selfplay.overlap") or "false"


def _state_1_to_2(header: dict[str, Any], tensors: dict[str, Array]) -> None:
    """Version 1 held only AdamW, and compact networks of any version up to 3."""
    if "learner/first.weight" in tensors:
        for group in {name.partition("/")[0] for name in tensors if name.endswith("/first.weight")}:
            add_tactical_inputs(tensors, f"{group}/first.weight")
            add_draw_head(tensors, f"{group}/")
        add_tactical_inputs(tensors, f"{_OPTIMIZER}0.exp_avg")
        # Zero second moments would make Adam's first steps huge.
        add_tactical_inputs(tensors, f"{_OPTIMIZER}0.exp_avg_sq", "mean")
    state: dict[int, dict[str, Any]] = {}
    for name in [name.removeprefix(_OPTIMIZER) for name in tensors if name.startswith(_OPTIMIZER)]:
        index, _, key = name.partition(".")
        state.setdefault(int(index), {})[key] = {"tensor": name}
    if state:
        outline = json.dumps(["AdamW", list(state.items())])
        tensors[f"{_OPTIMIZER}outline"] = np.frombuffer(outline.encode(), np.uint8)


def _state_2_to_3(header: dict[str, Any], tensors: dict[str, Array]) -> None:
    """Version 2 held an optimiser's state as an outline in JSON, without its groups or types, and
    PPO's unfinished games as observations."""
    drop_compiled_names(tensors)
    if "observations" in tensors:
        states = list(map(State.from_observation, tensors.pop("observations")))
        text = "\n".join(state.notation() for state in states)
        tensors["positions"] = np.frombuffer(text.encode(), np.uint8)
        tensors["plies"] = np.array([(state.grid() >= 0).sum() for state in states])
    if "replay" in tensors:
        promotions = header["metrics"].get("arena/promotions", 0)
        tensors.setdefault("promotions", np.array(int(promotions)))
    if f"{_OPTIMIZER}outline" not in tensors:
        return
    import torch  # here, so that a linear run needs none

    from algorithms.networks.packing import in_group, pack

    arrays = {name: tensors.pop(name) for name in list(tensors) if name.startswith(_OPTIMIZER)}

    def fill_in(entry: dict[str, Any]) -> Any:
        is_tensor = entry.keys() == {"tensor"}
        return torch.tensor(arrays[_OPTIMIZER + entry["tensor"]]) if is_tensor else entry

    kind, pairs = json.loads(arrays[f"{_OPTIMIZER}outline"].tobytes(), object_hook=fill_in)
    state = {"state": dict(pairs), "param_groups": None, "nominal_rate": None, "has_types": False}
    tensors |= in_group("optimiser", pack((kind, state), "the optimiser"))


CONFIG = Format("config", version=1, is_named=False)
RUN = Format("uttt-run", version=2, upgrades={1: _run_1_to_2})
STATE = TensorFormat(
    "uttt-run-state", 3, upgrades={1: _state_1_to_2, 2: _state_2_to_3}, size_limit=2**36
)
