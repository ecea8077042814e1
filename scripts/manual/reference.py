"""The reference pages, from the docstrings, the commands and the models of the configs."""

import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

import typer.main

from scripts.manual.presets import CONFIGS, described
from uttt_cli.main import build_app

PACKAGES = (
    "uttt_env",
    "uttt_env.records",
    "uttt_env.bridge",
    "uttt_env.companions.tictactoe",
    "uttt_env.companions.isolation",
    "uttt_env.companions.aviary",
    "algorithms",
    "trainers",
    "trainers.tournament",
    "trainers.backend",
    "trainers.interpret",
)


def pages() -> dict[str, str]:
    makers = {"python": _python, "commands": _commands, "settings": _settings}
    return {f"reference/{name}.md": "\n\n".join(make()) + "\n" for name, make in makers.items()}


def _python() -> Iterator[str]:
    yield "# Python names"
    yield "These names keep working in later releases."
    for package in map(importlib.import_module, PACKAGES):
        yield f"## {package.__name__}"
        for name in package.__all__:
            yield f"### {name}"
            yield from _described(name, getattr(package, name))


def _described(name: str, value: Any) -> Iterator[str]:
    if not callable(value):
        yield (
            f"The number {value}."
            if isinstance(value, int)
            else f"A `{type(value).__name__}` of {len(value)} items."
        )
        return
    if not (inspect.isclass(value) and issubclass(value, Exception)):
        yield f"```python\n{name}{_signature(value)}\n```"
    yield inspect.getdoc(value) or ""
    if inspect.isclass(value) and (members := list(_members(value))):
        yield _table(("Member", "Meaning"), members)


def _members(kind: type) -> Iterator[tuple[str, str]]:
    for name, member in inspect.getmembers(kind):
        function = member.fget if isinstance(member, property) else member
        home = getattr(function, "__module__", None) or ""
        if inspect.isroutine(function) and not name.startswith("_") and home.startswith(PACKAGES):
            call = "" if isinstance(member, property) else _signature(function)
            yield f"`{name}{call}`", (inspect.getdoc(member) or "").partition("\n\n")[0]


def _signature(function: Any) -> str:
    """With defaults, but without annotations, which are mostly the options' limits."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return re.sub(r"<function .*? at \w+>", "...", str(inspect.Signature(plain)))


def _commands() -> Iterator[str]:
    yield "# Commands"
    app: Any = typer.main.get_command(build_app())
    for name, command in app.commands.items():
        yield f"## uttt {name}"
        yield command.help
        yield _table(("Option", "Meaning", "Default"), list(map(_option, command.params)))


def _option(option: Any) -> tuple[str, str, str]:
    names = [name if name.startswith("-") else name.upper() for name in option.opts]
    has_default = option.default is not None and option.default is not False
    default = f"`{option.default}`" if has_default else ""
    return ", ".join(f"`{name}`" for name in names), option.help or "", default


def _settings() -> Iterator[str]:
    yield "# Settings"
    yield "Put a key in a config file, or give it as `--set key=value`."
    for name, model in CONFIGS.items():
        yield f"## uttt train-{name}"
        rows = [
            (f"`{key}`", f"`{value}`", help) for key, value, help in described(model()) if value
        ]
        yield _table(("Key", "Default", "Meaning"), rows)


def _table(columns: tuple[str, ...], rows: list[Any]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
