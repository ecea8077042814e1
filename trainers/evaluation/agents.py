"""Finding the agent in a student's files by their source, so that no other script is run."""

import ast
import enum
import re
from pathlib import Path
from typing import NamedTuple

from uttt_env.errors import InputError
from uttt_env.files import read_text

MAX_SOURCE = 1 << 24  # bytes in a file
_FACTORY = re.compile(r"make|factory|(make|create|load|build|get|new)_?(agent|policy|player|bot)")
_SIDELINE = re.compile(r"(?i)(base|dummy|example|human|manual|random|sample|test|train(?!ed))")
_LIKE_AN_AGENT = re.compile(r"deliberate|Agent\b|\bobs")


class Kind(enum.IntEnum):
    """What may be an agent. Of those that a hand-in has, the first kind counts."""

    COURSE_AGENT = enum.auto()  # a class with `deliberate`
    NAMED_FACTORY = enum.auto()  # such as `make` or `create_agent`
    POLICY_FUNCTION = enum.auto()  # of an observation
    POLICY_CLASS = enum.auto()  # with `__call__` or `analyze`
    OTHER_FACTORY = enum.auto()  # any function that needs no argument, and returns something


class Agent(NamedTuple):
    kind: Kind
    file: Path
    name: str
    uses: set[str]  # the names in its code

    def __str__(self) -> str:
        return f"{self.name} in {self.file.name}"


def find_agent(files: list[Path]) -> Agent:
    """One that another uses does not count, and nor does a sample beside the real one."""
    agents = candidates(files)
    agents = [agent for agent in agents if not any(_serves(agent, other) for other in agents)]
    strong = [agent for agent in agents if agent.kind != Kind.OTHER_FACTORY]
    agents = [agent for agent in strong if not _is_sideline(agent)] or strong or agents
    agents = [
        agent
        for agent in agents
        if not any(agent.name in other.uses for other in agents if other is not agent)
    ] or agents
    if not agents:
        raise InputError(
            "it has no agent: a class with `deliberate` or `__call__`, a function of `obs`, or a "
            "function `make` that returns one"
        )
    first = min(agent.kind for agent in agents)
    found, *others = likeliest = [agent for agent in agents if agent.kind == first]
    if others:
        names = " and ".join(map(str, likeliest[:4]))
        raise InputError(f"it has no clear agent, since there are {names}")
    return found


def candidates(files: list[Path]) -> list[Agent]:
    """A file that cannot be read is an error if the agent may be in it."""
    definitions, faults = {}, []
    for file in files:
        try:
            nodes = parsed(file).body
        except InputError as error:
            if _LIKE_AN_AGENT.search(read_text(file, MAX_SOURCE)) and not _SIDELINE.match(
                file.stem
            ):
                raise
            faults.append(error)
            continue
        for node in nodes:
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                definitions[file, node.name] = node
    kinds = {name: kind for (_, name), node in definitions.items() if (kind := _kind_of(node, {}))}
    agents = [
        Agent(kind, file, name, _names_in(node))
        for (file, name), node in definitions.items()
        if not name.startswith("_") and (kind := _kind_of(node, kinds))
    ]
    if faults and all(agent.kind == Kind.OTHER_FACTORY for agent in agents):
        raise faults[0]
    return agents


def parsed(file: Path) -> ast.Module:
    source = read_text(file, MAX_SOURCE)
    try:
        return ast.parse(source, file.name)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{type(error).__name__}: {error}") from None


def _serves(helper: Agent, other: Agent) -> bool:
    return other.kind < helper.kind and other.file == helper.file and helper.name in other.uses


def _is_sideline(agent: Agent) -> bool:
    return bool(_SIDELINE.match(agent.name) or _SIDELINE.match(agent.file.stem))


def _names_in(node: ast.AST) -> set[str]:
    return {getattr(part, "id", "") or getattr(part, "attr", "") for part in ast.walk(node)}


def _kind_of(node: ast.ClassDef | ast.FunctionDef, inherited: dict[str, Kind]) -> Kind | None:
    if isinstance(node, ast.ClassDef):
        methods = {getattr(part, "name", "") for part in node.body if _returns_something(part)}
        bases = [ast.unparse(base).rpartition(".")[2] for base in node.bases]
        if "deliberate" in methods or any(base.endswith("Agent") for base in bases):
            return Kind.COURSE_AGENT
        if methods & {"__call__", "analyze"} or any(base.endswith("Policy") for base in bases):
            return Kind.POLICY_CLASS
        return min((inherited[base] for base in bases if base in inherited), default=None)
    names = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
    needed = set(names[: len(names) - len(node.args.defaults)]) - {"seed", "game"}
    if node.name == "main" or not _returns_something(node):
        return None
    if needed:
        return Kind.POLICY_FUNCTION if needed in ({"obs"}, {"observation"}) else None
    return Kind.NAMED_FACTORY if _FACTORY.fullmatch(node.name) else Kind.OTHER_FACTORY


def _returns_something(node: ast.AST) -> bool:
    """Unlike an abstract method."""
    return any(isinstance(part, ast.Return) and part.value for part in ast.walk(node))
