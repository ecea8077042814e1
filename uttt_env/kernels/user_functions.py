"""Compiling a user's plain Python functions, with the helpers and constants that they use."""

import ast
import contextlib
import dis
import enum
import functools
import hashlib
import inspect
import numbers
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from uttt_env.errors import InputError
from uttt_env.kernels.compiler import guarded

_LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "uttt_env"}
_CONSTANTS = (numbers.Number, str, bytes, type(None), np.generic, np.dtype, dict, enum.Enum)
_OURS = Path(__file__).resolve().parents[1]
_NOT_THE_USERS = _OURS, _OURS.with_name("algorithms"), Path(numba.__file__).resolve().parent
_PLACE = re.compile(r'File "(.*)", line (\d+)')
_PREAMBLE = re.compile(r"Failed in \w+ mode|No implementation of function|Use of unsupported")


class Snapshot:
    """Copies of functions that Numba can compile, in which every index is checked.

    Compiling fixes each constant, so the copies hold the values that they have now. `digest`
    changes with any of those and with any code that is reached. So does `source_hash`, which is
    for files, since it is the same under every version of Python.
    """

    def __init__(self, divides_by_zero: bool = False) -> None:
        self._divides_by_zero = divides_by_zero
        self._hash, self._code_hash, self._text_hash = (hashlib.sha256() for _ in range(3))
        self._copies: dict[int, Any] = {}  # by the original's id; None while it is being copied

    @property
    def digest(self) -> str:
        return hashlib.sha256(self._hash.digest() + self._code_hash.digest()).hexdigest()

    @property
    def source_hash(self) -> str:
        return hashlib.sha256(self._hash.digest() + self._text_hash.digest()).hexdigest()

    def take(self, *values: Any) -> Any:
        """A copy of each, with a symbol that no other version of it has in any cached code."""
        copies = self._of(values)
        for function in self._copies.values():
            function.py_func.__qualname__ = f"{function.py_func.__name__}_{self.digest[:16]}"
        return copies

    def _of(self, value: Any, attributes: tuple[str, ...] = ()) -> Any:
        """What compiled code sees for `value`. Of an object, it sees only these `attributes`."""
        value = getattr(value, "py_func", value) if callable(value) else value  # already compiled
        if isinstance(value, np.ndarray):
            self._note(value.dtype, value.shape, value.tobytes())
            return value.copy()
        if isinstance(value, list) and value and all(isinstance(x, numbers.Number) for x in value):
            return self._of(np.array(value))  # which, unlike a tuple, indexes as a list does
        if isinstance(value, list | tuple | set | frozenset | range):
            self._note(type(value).__name__, len(value), *getattr(value, "_fields", ()))
            items = sorted(value) if isinstance(value, set | frozenset) else value
            return getattr(value, "_make", tuple)(self._of(item, attributes) for item in items)
        if isinstance(value, _CONSTANTS):
            self._note(value)
            return value
        if _is_from_library(value):
            self._note(value.__name__)
            self._code_hash.update(str(getattr(value, "__module__", "")).encode())
            return value
        if isinstance(value, FunctionType):
            return self._function(value)
        return self._namespace(value, attributes)

    def _function(self, function: FunctionType) -> Any:
        if id(function) not in self._copies:
            self._copies[id(function)] = None
            self._copies[id(function)] = self._copy(function)
        if self._copies[id(function)] is None:  # compiled, it could overflow the stack
            raise InputError(f"{place_of(function)} calls itself; write it as a loop")
        self._note(list(self._copies).index(id(function)))
        return self._copies[id(function)]

    def _copy(self, function: FunctionType) -> Any:
        codes = list(_with_inner(function.__code__))
        self._code_hash.update(repr(list(map(_facts, codes))).encode())
        self._text_hash.update(_source_of(function.__code__).encode())
        attributes = tuple(name for code in codes for name in code.co_names)
        if "flat" in attributes:  # Numba never checks its indices
            raise InputError(f"{place_of(function)} uses .flat; write .ravel() or .reshape(-1)")
        steps = (step for code in codes for step in dis.get_instructions(code))
        names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        scope = {"__name__": __name__}
        for name in sorted(names & function.__globals__.keys()):
            scope[name] = self._of(function.__globals__[name], attributes)
        cells = [self._of(cell.cell_contents, attributes) for cell in function.__closure__ or ()]
        defaults = self._of(function.__defaults__, attributes)
        copy = FunctionType(function.__code__, scope, None, defaults, tuple(map(CellType, cells)))
        return guarded(copy, self._divides_by_zero)

    def _namespace(self, owner: object, attributes: tuple[str, ...]) -> ModuleType:
        """A module, a class or an object of settings, as a module, which Numba can look into."""
        namespace = ModuleType(getattr(owner, "__name__", type(owner).__name__))
        for name in dict.fromkeys(attributes):
            if hasattr(owner, name):
                self._note(name)
                others = tuple(other for other in attributes if other != name)
                setattr(namespace, name, self._of(getattr(owner, name), others))
        return namespace

    def _note(self, *facts: object) -> None:
        self._hash.update(repr(facts).encode())


def place_of(function: Any) -> str:
    code = inspect.unwrap(function).__code__
    return f"{function.__name__} ({Path(code.co_filename).name}, line {code.co_firstlineno})"


@contextlib.contextmanager
def compiling(what: str) -> Iterator[None]:
    """Around Numba's work on a user's code: its pages of complaint become one line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        text = re.sub(r"\x1b\[\d+m", "", str(error))
        lines = (line.strip().lstrip("> ") for line in text.splitlines())
        reason = next((line for line in lines if line and not _PREAMBLE.match(line)), repr(error))
        places = [
            f" ({Path(file).name}, line {line})"
            for file, line in _PLACE.findall(text)
            if not any(map(Path(file).resolve().is_relative_to, _NOT_THE_USERS))
        ]
        raise InputError(
            f"{what} cannot be compiled{''.join(places[:1])}: {reason[:200]}. "
            "Keep to numbers, tuples, plain functions, and arrays with plain indices or slices"
        ) from None


@functools.cache
def _source_of(code: CodeType) -> str:
    """A function's text, without its comments, its docstring and its layout.

    Where there is no file, or the file has been edited since it was loaded, it is the code's bytes.
    """
    with contextlib.suppress(OSError, SyntaxError, TypeError, AttributeError):
        file, _ = inspect.findsource(code)
        if code in _with_inner(compile("".join(file), code.co_filename, "exec", dont_inherit=True)):
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
            statements = definition.body[ast.get_docstring(definition) is not None :]
            return ast.unparse(ast.Module([definition.args, *statements], []))
    return repr(list(map(_facts, _with_inner(code))))


def _facts(code: CodeType) -> tuple[object, ...]:
    """All that decides what it does, and nothing of where it stands."""
    constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, constants


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    """With the code of its comprehensions and inner functions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _is_from_library(value: Any) -> bool:
    """Whether it is a module or a function that Numba knows, if it can compile it at all."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in _LIBRARIES
    is_named = callable(value) and hasattr(value, "__name__")
    return is_named and str(getattr(value, "__module__", "numpy")).partition(".")[0] in _LIBRARIES
