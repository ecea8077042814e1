"""Hand-ins: `.py` files, or folders of them, in which the agent is found without being named."""

import dataclasses
import hashlib
import logging
import os
import re
import sys
import types
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Self

from algorithms.policies.registry import POLICIES, PolicySpec
from trainers.evaluation.agents import MAX_SOURCE, Agent, Kind, candidates, find_agent, parsed
from uttt_env.errors import InputError, printable
from uttt_env.files import user_path
from uttt_env.user_code import describe, fingerprint, imports_of

MAX_FILES = 500  # Python files in one hand-in
_MAX_NAME = 60
_MODULE = "hand_in"  # not the file's name, which may be `random` or `my agent (1)`

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HandIn:
    name: str
    path: Path  # of a file, or of a folder that holds one student's files

    @classmethod
    def typed(cls, text: str) -> Self | None:
        """The one that `alice.py` or `LABEL=alice.py` means. Other spellings of a policy do not."""
        if not text.strip().lower().endswith(".py"):
            return None
        before, _, after = text.partition("=")
        for label, spelled in ("", text), (before.strip(), after):
            path = user_path(spelled.strip())
            if ":" not in label and os.path.isfile(path):  # noqa: PTH113, as Path raises if too long
                return cls(_as_name(label or path.stem), path.absolute())
        if not re.match(r"([^:=]*=)?\s*\w{2,}\s*:", text):
            raise InputError(f"{text[:200]}: no such file")
        return None

    @property
    def spec(self) -> PolicySpec:
        return PolicySpec("py", {"factory": str(self.path)}, self.name)

    def digest(self) -> str:
        """A SHA-256 of its code: a folder's Python files, or a file and the helpers it imports."""
        digest = hashlib.sha256()
        try:
            for file in _python_files(self.path):
                digest.update(fingerprint(file).encode())
        except (InputError, OSError) as error:  # it forfeits, until that changes
            digest.update(type(error).__name__.encode())
        return digest.hexdigest()

    def agent(self) -> Agent:
        return find_agent(_python_files(self.path))

    def load(self) -> str:
        """Run it as if in its own folder, and name its factory. The process is then its own."""
        agent, home = self.agent(), self.path if self.path.is_dir() else self.path.parent
        folders = [folder for folder in agent.file.parents if folder.is_relative_to(home)]
        while home != agent.file.parent and len(inside := _visible_in(home)) == 1:
            home = inside[0]  # as unzipping leaves it
        os.chdir(home)
        # The standard library stays ahead of a classmate's `copy.py`.
        sys.path[:0] = map(str, [Path(os.__file__).parent, *folders])
        sys.argv, sys.dont_write_bytecode = [str(agent.file)], True
        for ours in "algorithms", "trainers":  # which give way to a helper of that name
            if theirs := PathFinder.find_spec(ours, list(map(str, folders))):
                for name in [name for name in sys.modules if name.partition(".")[0] == ours]:
                    del sys.modules[name]
                if not theirs.origin:  # with no `__init__.py`, it would lose to ours
                    sys.modules[ours] = package = types.ModuleType(ours)
                    package.__path__ = [str(folder / ours) for folder in folders]

        module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
        module.__file__, module.__package__ = str(agent.file), _MODULE
        module.__path__ = [str(agent.file.parent)]  # for `from .utils import`
        try:
            exec(compile(parsed(agent.file), agent.file, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise InputError(describe(error)) from error
        if agent.kind != Kind.POLICY_FUNCTION:
            return f"{_MODULE}.{agent.name}"
        vars(module)["_factory"] = lambda: getattr(module, agent.name)
        return f"{_MODULE}._factory"


def with_hand_ins(policies: Sequence[Any]) -> list[Any]:
    """The policies, with a hand-in for each file, and for each file or folder within a folder.

    A file that another imports, and that has no agent, is a helper. Files of one name, as in
    `alice/agent.py` and `bob/agent.py`, go by the names of their folders.
    """
    entries = [entry for given in policies for entry in _entries(given)]
    files = [each.path for each in entries if isinstance(each, HandIn) and each.path.is_file()]
    if helpers := _helpers_among(files):
        _log.warning("taken as helpers, and not entered: %s", _listed(sorted(helpers)))
    entries = [each for each in entries if not (isinstance(each, HandIn) and each.path in helpers)]
    names = Counter(each.name for each in set(filter(_is_named_by_file, entries)))
    return [
        dataclasses.replace(each, name=_as_name(each.path.resolve().parent.name))
        if _is_named_by_file(each) and names[each.name] > 1
        else each
        for each in entries
    ]


def _is_named_by_file(entry: Any) -> bool:
    return isinstance(entry, HandIn) and entry.name == _as_name(entry.path.stem)


def _entries(given: Any) -> list[Any]:
    if not isinstance(given, str | os.PathLike) or str(given).lower() in POLICIES:
        return [given]
    text, path = os.fspath(given), user_path(given)
    if text.strip() and os.path.isdir(path):  # noqa: PTH112, as Path raises if too long
        return _in_folder(path.absolute())
    if path.name == "*.py" and path.parent.is_dir():  # which a shell on Windows leaves as it is
        return [each for each in _in_folder(path.parent.absolute()) if each.path.is_file()]
    return [HandIn.typed(text) or text]


def _in_folder(folder: Path) -> list[HandIn]:
    visible = _visible_in(folder)
    found = [path for path in visible if next(_walk(path), None)]
    if not found:
        raise InputError(
            f"{folder} holds no .py file to enter; a trained run plays as az:checkpoint=FOLDER"
        )
    if others := [path for path in visible if path not in found]:
        _log.warning("not entered, since there is no .py file: %s", _listed(others))
    return [HandIn(_as_name(path.name if path.is_dir() else path.stem), path) for path in found]


def _as_name(text: str) -> str:
    return printable(text).strip()[:_MAX_NAME] or "unnamed"


def _listed(paths: list[Path]) -> str:
    return printable(", ".join(path.name for path in paths))


def _visible_in(folder: Path) -> list[Path]:
    return sorted(filter(_is_visible, folder.iterdir()), key=lambda path: path.name.casefold())


def _is_visible(path: Path) -> bool:
    return not path.name.startswith((".", "__")) and not os.path.exists(path / "pyvenv.cfg")  # noqa: PTH110


def _walk(path: Path) -> Iterator[Path]:
    if path.suffix.lower() == ".py" and path.is_file():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if _is_visible(Path(folder, name)))
        files = (Path(folder, name) for name in sorted(names) if name.lower().endswith(".py"))
        yield from (file for file in files if not file.name.startswith(".") and file.is_file())


def _python_files(path: Path) -> list[Path]:
    files = [file for file, _ in zip(_walk(path), range(MAX_FILES + 1), strict=False)]
    if len(files) > MAX_FILES:
        raise InputError(f"it has more than the limit of {MAX_FILES} Python files")
    return files


def _helpers_among(files: list[Path]) -> set[Path]:
    imported = set()
    for file in files:
        if os.access(file, os.R_OK) and file.stat().st_size <= MAX_SOURCE:
            names = {name.partition(".")[0] for name in imports_of(file.read_bytes(), "")}
            names -= {file.stem, *sys.stdlib_module_names}
            imported |= {file.with_name(f"{name}.py") for name in names}
    return {file for file in imported.intersection(files) if _lacks_agent(file)}


def _lacks_agent(file: Path) -> bool:
    try:
        return all(agent.kind == Kind.OTHER_FACTORY for agent in candidates([file]))
    except InputError:
        return False
