"""The three decorators that turn Python into machine code: `kernel`, `inline` and `operation`.

Compiled code holds no lock, checks no bounds, and cannot allocate. Its arrays come from the caller,
so Numba counts no references, which would cost more than a move does.

Every use of Numba's private parts is in this file, and `pyproject.toml` bounds its version.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.extending import overload, register_jitable
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from uttt_env.files import write_atomically

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

Record: TypeAlias = Any  # one element of a structured array, passed by reference
Int: TypeAlias = Any  # any of NumPy's integers: an unsigned index needs no test for being negative
Array: TypeAlias = NDArray[Any]

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INLINE_OPTIONS = {**_OPTIONS, "forceinline": True}
_LAYERS = ("uttt_env", "algorithms", "trainers")
# A table or constant that kernels read must live in a file with one of these marks.
_KERNEL_MARKS = (b"@kernel", b"@inline", b"@intrinsic", b"@operation", b".implement(", b"guarded")


def kernel(function: F) -> F:
    """Compile a function that Python may call, and keep the machine code on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # with no writable folder, each process compiles
        dispatcher._cache = _KernelCache(function)
    return dispatcher


def inline(function: F) -> F:
    """Compile a helper into the kernels that call it."""
    return register_jitable(**_INLINE_OPTIONS)(function)


def guarded(function: F, divides_by_zero: bool = False, is_inline: bool = True) -> F:
    """Compile a helper that may allocate and raise, and in which every index is checked.

    If it `divides_by_zero`, that gives infinity or NaN, and otherwise it raises.
    """
    errors = "numpy" if divides_by_zero else "python"
    return numba.njit(_nrt=True, boundscheck=True, error_model=errors, forceinline=is_inline)(
        function
    )


class operation(Generic[P, R]):
    """A function for kernels to call, whose body depends on the type of its first argument.

    The decorated function gives the name, signature and meaning. Bodies are added with
    `@name.implement(kind)`, for a record dtype or a NamedTuple class, and must use the same
    argument names. The choice is made while compiling, so it costs nothing and caches well.
    """

    def __init__(self, declaration: Callable[P, R]) -> None:
        functools.update_wrapper(self, declaration)
        self._bodies: dict[object, Callable[P, R]] = {}

        @functools.wraps(declaration)
        def choose_body(first: Any, *rest: Any) -> Callable[P, R] | None:
            kind = first.dtype if isinstance(first, numba.types.Record) else None
            kind = getattr(first, "instance_class", kind)
            return self._bodies.get(kind, self._bodies.get(None))

        overload(self, jit_options=_INLINE_OPTIONS, strict=False)(choose_body)

    def implement(self, kind: "np.dtype[Any] | type | None") -> Callable[[F], F]:
        """Add the body for one `kind` of first argument, or with `None` for all other kinds."""

        def register(body: F) -> F:
            self._bodies[kind] = body
            return body

        return register

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        raise TypeError("an operation can only be called from a kernel")


def array_at(context: Any, builder: Any, array_type: Any, data: Any, *shape: Any) -> Any:
    """For an intrinsic: a contiguous array over memory that it does not own."""
    strides = [shape[0].type(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(array_type)(context, builder)
    populate_array(array, data, list(shape), strides, strides[-1], meminfo=None)
    return array._getvalue()


def _symbol_part(kind: Any) -> tuple[str, tuple[()]]:
    """Numba would number a record by its order in one process, and not name a tuple's class. Code
    for two games, each cached by a process of its own, could then have one symbol."""
    return f"T{hashlib.sha256(kind.name.encode()).hexdigest()[:16]}", ()


for _kind in numba.types.Record, numba.types.NamedTuple, numba.types.NamedUniTuple:
    _kind.mangling_args = property(_symbol_part)


class _KernelCache(FunctionCache):
    """Numba's disk cache, but stale once any kernel source changes, not only the caller's file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        package = function.__module__.partition(".")[0]
        if package in _LAYERS:
            sources = [*map(_source_hash, _LAYERS[: _LAYERS.index(package) + 1])]
        else:
            sources = [*map(_source_hash, _LAYERS), self._impl.locator.get_source_stamp()]
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _CodeFiles(stem, repr([numba.__version__, *sources]).encode())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # costs the next process a compile
            super().save_overload(signature, compiled)


class _CodeFiles:
    """One checksummed file of machine code for each signature and kind of processor.

    Numba's own store is an index of numbered files. It writes the index first and reuses the
    numbers, so a failed save, or a race between two machines, leaves it pointing at other code.
    Here a file starts with a hash of the sources and of its contents, and is replaced in one step.
    """

    def __init__(self, stem: Path, sources: bytes) -> None:
        self._stem, self._sources = stem, sources

    def load(self, key: Any) -> Any:
        # Unpickling fails if a signature names a class that has moved since.
        with contextlib.suppress(OSError, AttributeError, ImportError):
            checksum, _, contents = self._path(key).read_bytes().partition(b"\n")
            if checksum == self._checksum(contents):
                saved_key, code = pickle.loads(contents)
                if saved_key == key:
                    return code
        _announce_compiling()
        return None

    def save(self, key: Any, code: Any) -> None:
        contents = dumps((key, code))
        write_atomically(self._path(key), [self._checksum(contents), b"\n", contents])

    def _path(self, key: Any) -> Path:
        signature, processor, _ = key
        variant = repr((signature, processor, numba.config.BOUNDSCHECK)).encode()
        return Path(f"{self._stem}.{hashlib.sha256(variant).hexdigest()[:16]}.nbc")

    def _checksum(self, contents: bytes) -> bytes:
        return hashlib.sha256(self._sources + contents).hexdigest().encode()


@functools.cache
def _source_hash(package: str) -> str:
    """A hash of the files in a package that hold compiled code or its tables."""
    digest = hashlib.sha256()
    for path in sorted((Path(__file__).parents[2] / package).rglob("*.py")):
        source = path.read_bytes()
        if any(mark in source for mark in _KERNEL_MARKS):
            digest.update(source)
    return digest.hexdigest()


@functools.cache
def _announce_compiling() -> None:
    print("Compiling kernels for this machine; later runs reuse them.", file=sys.stderr)
