"""A user's own selection rule, compiled into a function that PUCT's kernels call by address.

So the kernels themselves are never compiled again, whatever the rule.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np

from uttt_env.errors import InputError, short_repr
from uttt_env.kernels.compiler import Array, guarded
from uttt_env.kernels.user_functions import Snapshot, compiling, place_of
from uttt_env.user_code import describe

Select: TypeAlias = Callable[[float, float, float, float], float]

_ARGUMENTS = ("value", "prior", "visits", "parent_visits")
_SIGNATURE = (
    "int64(CPointer(float32), CPointer(float32), CPointer(int32), int64, int64, CPointer(float64))"
)
_COMPILED: dict[str, Any] = {}  # by digest. Numba never frees code, so a rule is compiled once.


class SelectionRule:
    """The function at `address` returns the best of a node's children, given their values, priors
    and visits, how many there are, the parent's visits, and a `new_fault()` to fill if it fails."""

    def __init__(self, select: Select, digest: str | None = None) -> None:
        self._select = getattr(select, "py_func", select)
        try:
            inspect.signature(self._select).bind(*_ARGUMENTS)
            self._place = place_of(self._select)
        except (TypeError, ValueError, AttributeError):
            raise InputError(
                f"select is a plain function of ({', '.join(_ARGUMENTS)}), not {short_repr(select)}"
            ) from None
        snapshot = Snapshot(divides_by_zero=True)
        with compiling(f"the rule {self._place}"):
            (score,) = snapshot.take(self._select)
            if digest not in (None, snapshot.digest):
                raise InputError(f"the rule {self._place} has changed since the search was made")
            if snapshot.digest not in _COMPILED:
                _COMPILED[snapshot.digest] = _compile(score)
        self._digest = snapshot.digest
        self.address: int = _COMPILED[snapshot.digest].address

    def __reduce__(self) -> tuple[Any, ...]:
        return SelectionRule, (self._select, self._digest)  # an address is only for one process

    @staticmethod
    def new_fault() -> Array:
        """Room for the arguments on which the rule failed."""
        return np.full(len(_ARGUMENTS), np.nan)

    def check(self, fault: Array) -> None:
        """If the rule has failed, call it in Python, which can say where and why."""
        if np.isnan(fault[0]):
            return
        try:
            with np.errstate(all="ignore"):
                result = f"gave {short_repr(np.array(self._select(*fault)).tolist())}"
        except Exception as error:
            result = f"raised {describe(error)}"
        given = ", ".join(f"{name}={got:g}" for name, got in zip(_ARGUMENTS, fault, strict=True))
        raise InputError(f"the rule {self._place} must give a score, but for {given} it {result}")


def _compile(score: Any) -> Any:
    @guarded
    def score_or_nan(arguments: Any) -> float:
        try:
            return score(*arguments) * 1.0  # unlike `float`, this compiles for a None too
        except Exception:
            return math.nan

    def best_child(
        values: Array, priors: Array, visits: Array, count: int, parent_visits: int, fault: Array
    ) -> int:
        best, best_score = -1, -math.inf
        for child in range(count):
            if priors[child] < 0:  # it is proven to lose
                continue
            value, prior = np.float64(values[child]), np.float64(priors[child])
            arguments = value, prior, np.float64(visits[child]), np.float64(parent_visits)
            found = score_or_nan(arguments)
            if math.isnan(found):
                for index in range(len(arguments)):
                    fault[index] = arguments[index]
            if found > best_score or best < 0:
                best, best_score = child, found
        return max(best, 0)

    return numba.cfunc(_SIGNATURE)(best_child)
