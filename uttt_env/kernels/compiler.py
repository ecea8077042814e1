"""The three decorators that turn Python into machine code: `kernel`, `inline` and `operation`.

Compiled code holds no lock, checks no bounds, and cannot allocate. Its arrays come from the caller,
so Numba counts no references, which would cost more than a move does.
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
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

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
_KERNEL_MARKS = (b"@kernel", b"@inline", b"@intrinsic", b"@operation", b".implement(")
# Numba unpickles its index before it checks the stamp, and an older one may name a class now gone.
_UNREADABLE = (AttributeError, ImportError, EOFError, pickle.UnpicklingError)


def kernel(function: F) -> F:
    """Compile a function that Python may call, and keep the machine code on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # with no writable folder, each process compiles
        dispatcher._cache = _KernelCache(function)
    return dispatcher


def inline(function: F) -> F:
    """Compile a helper into the kernels that call it."""
    return register_jitable(**_INLINE_OPTIONS)(function)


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


class _KernelCache(FunctionCache):
    """Numba's disk cache, but stale once any kernel source changes, not only the caller's file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        own_stamp = self._cache_file._source_stamp
        package = function.__module__.partition(".")[0]
        layers = _LAYERS[: _LAYERS.index(package) + 1] if package in _LAYERS else _LAYERS
        stamp = (*map(_source_hash, layers), numba.config.BOUNDSCHECK)
        self._cache_file._source_stamp = stamp if package in _LAYERS else (stamp, own_stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(signature, context)
        except _UNREADABLE:
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError, *_UNREADABLE):  # costs the next process a compile
            super().save_overload(signature, compiled)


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
