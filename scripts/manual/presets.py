"""Writes each trainer's default preset, such as `configs/az.yaml`, from its settings' model."""

import json
from collections.abc import Iterator
from pathlib import Path

from trainers.az.config import AZConfig
from trainers.core.config import Section
from trainers.linear.config import LinearConfig
from trainers.ppo.config import PPOConfig

FOLDER = Path(__file__).parents[2] / "configs"
CONFIGS = {"az": AZConfig, "ppo": PPOConfig, "linear": LinearConfig}


def described(config: Section, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Each key with its value in YAML and its help. A section has no value, and its keys follow."""
    fields = type(config).model_fields
    order = ("network", "selfplay", "pool", "learner", "arena", "eval", "workers", "code")
    for name in sorted(fields, key=lambda name: order.index(name) if name in order else -1):
        value, help = getattr(config, name), fields[name].description or ""
        if isinstance(value, Section):
            yield name, "", help
            yield from described(value, f"{name}.")
        else:
            yield prefix + name, json.dumps(value).replace('"', ""), help


def preset_text(trainer: str) -> str:
    model = CONFIGS[trainer]
    lines = [
        f"# {model.__doc__}",
        f"# These are the defaults of `uttt train-{trainer}`. Change any as in `--set seed=1`,",
        "# or in a file of your own, which needs only what it changes.",
    ]
    for key, value, help in described(model()):
        section, _, name = key.rpartition(".")
        start = "  " if section else "" if value else "\n"
        lines.append(f"{start}{name}: {value}".rstrip() + (f" # {help}" if help else ""))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for trainer in CONFIGS:
        (FOLDER / f"{trainer}.yaml").write_text(preset_text(trainer), "utf-8")
