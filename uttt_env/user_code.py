"""A user's own function or class, named as `package.module.name`."""

import ast
import contextlib
import hashlib
import importlib
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from uttt_env.errors import Failure, InputError, short_repr

_OUR_PACKAGES = ("uttt_env", "algorithms", "trainers", "uttt_cli")


def resolve(spelling: str) -> Callable[..., Any]:
    """Import `package.module.name`, `module:Class.method` or `folder/file.py:name`.

    The working folder is searched first. This runs the module, so it is only for what the caller
    typed, and never for a name read from a file.
    """
    module, name = _split(spelling)
    try:
        with contextlib.nullcontext() if module in sys.modules else importable():
            found = pkgutil.resolve_name(f"{module}:{name}")
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {spelling}: {describe(error)}{_clash(error)}") from error
    if not callable(found):
        raise InputError(f"{spelling} is {short_repr(found)}, not a function or a class")
    return found


@contextlib.contextmanager
def importable() -> Iterator[None]:
    """Meanwhile, the modules in the working folder can be imported."""
    sys.path.insert(0, folder := str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # the user's code may have taken it out
            sys.path.remove(folder)


def fingerprint(spelling: str | Path) -> str:
    """A SHA-256 of the module behind `spelling`, and of the user's modules that it imports.

    It reads their source and runs nothing. Installed libraries count only if the spelling names
    them, and the files that the code opens do not count. A path is that of a file, for which only
    the modules in its own folder count.
    """
    sources: dict[str, bytes] = {}
    if isinstance(spelling, Path):
        first, folders, skipped = "", [str(spelling.parent)], sys.stdlib_module_names
        sources[first] = spelling.read_bytes().replace(b"\r\n", b"\n")
        waiting = list(imports_of(sources[first], ""))
    else:
        first, folders = _split(spelling)[0], [str(Path.cwd()), *sys.path]
        waiting, skipped = [first], sys.stdlib_module_names.union(_OUR_PACKAGES)
    importlib.invalidate_caches()
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if name in sources or package in skipped:
            continue
        waiting += name.rpartition(".")[:1] if "." in name else []
        spec = _find(name, folders)
        if not (spec and spec.origin):
            continue
        file = Path(spec.origin)
        is_installed = {"site-packages", "dist-packages"}.intersection(file.parts)
        if file.is_file() and (package == first.partition(".")[0] or not is_installed):
            sources[name] = file.read_bytes().replace(b"\r\n", b"\n")
            waiting += imports_of(sources[name], spec.parent or "")
    digest = hashlib.sha256()
    for name, source in sorted(sources.items()):
        digest.update(b"%b %d\n%b" % (name.encode(), len(source), source))
    return digest.hexdigest()


def describe(error: BaseException) -> str:
    """An exception from a user's code on one line, with the place where it was raised."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    frames = traceback.extract_tb(error.__traceback__)[1:]
    if not frames or isinstance(error, ImportError | SyntaxError):
        return text
    if frames[-1].filename == pkgutil.__file__:  # the module lacks the name
        return text
    return f"{text} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Around calls into a user's code: whatever it raises becomes one line that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, Failure | TimeoutError) else describe(error)
        raise Failure(f"{name}: {reason}") from None


def _split(spelling: str) -> tuple[str, str]:
    """The module's name, and the name within it."""
    match = re.fullmatch(r"(.+\.py)(?:(?:::?|\.)([\w.]+))?", spelling)
    if match and Path(match[1]).is_file():
        return _split_file(Path(match[1]), match[2])
    if match and (not match[2] or match[2] == "NAME" or set(match[1]) & set("/\\")):
        raise InputError(f"{match[1]}: no such file")
    if not re.fullmatch(r"\w+([.:]\w+)+", spelling):
        raise InputError(
            f"write module.name for the function or class name in module.py, "
            f"not {short_repr(spelling)}"
        )
    module, _, name = spelling.rpartition(":" if ":" in spelling else ".")
    return module, name


def _split_file(file: Path, name: str | None) -> tuple[str, str]:
    within = file.absolute().is_relative_to(Path.cwd())
    parts = file.absolute().relative_to(Path.cwd()).with_suffix("").parts if within else ()
    if not parts or not all(map(str.isidentifier, parts)):
        raise InputError(
            f"cannot import {file} from here: work in its folder, and name it with letters, "
            "digits and _ only"
        )
    module = ".".join(parts)
    if name in (None, "NAME"):
        defined = re.findall(rb"(?m)^(?:class|def) ([a-zA-Z]\w*)", file.read_bytes())
        choices = " or ".join(f"{module}.{each.decode()}" for each in defined[-5:] or [b"name"])
        raise InputError(f"{file} is a file; name a function or class in it, as in {choices}")
    return module, name


def _clash(error: BaseException) -> str:
    """Says so if one of our packages was imported in place of the user's own."""
    for name in _OUR_PACKAGES:
        ours = Path(__file__).parents[1] / name
        is_named = re.search(rf"'{name}['.]", str(error))
        for theirs in (Path(name), Path(f"{name}.py")):
            if is_named and theirs.exists() and theirs.resolve() != ours.resolve():
                return f"; your {theirs} has the name of a package of uttt-env, so rename it"
    return ""


def _find(module: str, folders: list[str]) -> ModuleSpec | None:
    """Where `import` would find a module, without running the packages above it."""
    spec = None
    for part in module.split("."):
        if not (spec := PathFinder.find_spec(part, folders)):
            return None
        locations = spec.submodule_search_locations or []
        folders = list(locations) if spec.origin else [str(Path(each, part)) for each in folders]
    assert spec
    spec.name = module
    return spec


def imports_of(source: bytes, package: str) -> Iterator[str]:
    """Every name that an `import` anywhere in the source may load as a module.

    In no package, `from .utils` counts as `from utils`.
    """
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):  # as for compiled code
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with contextlib.suppress(ImportError):  # dots that lead beyond the top package
                    base = resolve_name("." * node.level + (node.module or ""), package or "_")
                    yield from (f"{base}.{alias.name}".removeprefix("_.") for alias in node.names)
