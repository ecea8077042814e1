"""Options as people type them, checked once for policies, configs and commands alike."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Annotated, Any, TypeVar, cast

import numpy as np
import pydantic
from pydantic import BeforeValidator, Field

from uttt_env.errors import InputError, short_repr, unknown
from uttt_env.games import typed_game

F = TypeVar("F", bound=Callable[..., Any])

MAX_SIMULATIONS = 1_000_000_000
MAX_SECONDS = 1e8
_SECONDS_IN = {"": 1, "ns": 1e-9, "us": 1e-6, "ms": 0.001, "s": 1, "sec": 1}
_SECONDS_IN |= {"m": 60, "min": 60, "h": 3600, "d": 86400}
_TERM = r"\d+(?:\.\d+)?\s*[a-df-z]+\s*"  # of a time in several units, such as 1m30s
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)\s*")


def _number(value: Any) -> Any:
    """Lets `1e5` be a whole number, and keeps `true` from being one."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str) and re.fullmatch(r"\s*\d+\.?\d*[eE]\+?\d{1,2}\s*", value):
        exact = Decimal(value)
        return int(exact) if exact == exact.to_integral_value() else float(exact)
    return value


def _quantity(value: Any, scale_of: Callable[[str], float | None], examples: str) -> Any:
    if not isinstance(value, str):
        return _number(value)
    match = _QUANTITY.fullmatch(value.lower())
    if not match or (scale := scale_of(match[2])) is None:
        raise ValueError(f"should be like {examples}")
    return float(match[1]) * scale


def _seconds(value: Any) -> Any:
    text = value.strip().lower() if isinstance(value, str) else ""
    terms = re.findall(_TERM, text) if re.fullmatch(f"(?:{_TERM}){{2,}}", text) else []
    times = [
        _quantity(term, _SECONDS_IN.get, "0.5, 10ms, 90s, 1m30s or 2h") for term in terms or [value]
    ]
    return sum(times) if terms else times[0]


def _bytes_in(unit: str) -> float | None:
    match = re.fullmatch(r"(?:([kmgt])i?)?b?", unit)
    return 1024 ** " kmgt".index(match[1] or " ") if match else None


def _bytes(value: Any) -> Any:
    """K, M, G and T are powers of 1024, however they are spelled."""
    size = _quantity(value, _bytes_in, "512M or 2GiB")
    return round(size) if isinstance(size, float) and abs(size) < 2**63 else size


def _device(name: Any) -> str:
    spelled = str(name).strip().lower()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]?))?", spelled):
        raise InputError(
            f"unknown device {short_repr(name)}; choose from auto, cpu, cuda, cuda:N, mps"
        )
    return spelled


Device = Annotated[str, BeforeValidator(_device)]
GameName = Annotated[Any, BeforeValidator(typed_game)]  # or a class, as the caller gives it
Integer = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
Positive = Annotated[Real, Field(gt=0, le=10**6)]
Seed = Annotated[Integer, Field(ge=0)]
Simulations = Annotated[Integer, Field(ge=1, le=MAX_SIMULATIONS)]
Threads = Annotated[Integer, Field(ge=1, le=1024)]
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS), BeforeValidator(_seconds)]
TimeLimit = Annotated[float, Field(ge=0, le=MAX_SECONDS), BeforeValidator(_seconds)]  # 0: none
Bytes = Annotated[int, Field(ge=2**16, le=2**40), BeforeValidator(_bytes)]


def explain(
    error: pydantic.ValidationError, keys: Iterable[str], kind: str, positional: Sequence[str] = ()
) -> InputError:
    """One line on the first thing that pydantic refused. `keys` are all the valid ones."""
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    key = {str(index): name for index, name in enumerate(positional)}.get(key, key)
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument", "invalid_key"):
        return unknown(kind, key, keys)
    if fault["type"].startswith("missing"):
        return InputError(f"{kind} '{key}' is required")
    reason = re.sub(
        r"^(Input |Value error, )| or instance of \w+|, (unable|got) .*", "", fault["msg"]
    )
    if isinstance(fault.get("ctx", {}).get("error"), InputError):
        return InputError(f"{key}: {reason}" if key else reason)
    return InputError(f"{kind} '{key}' {reason}, not {short_repr(fault['input'])}")


def checked(function: F) -> F:
    """Convert and check the arguments of each call by their annotations, or raise InputError."""
    config = pydantic.ConfigDict(arbitrary_types_allowed=True, defer_build=True)
    validated = pydantic.validate_call(config=config)(function)
    signature = inspect.signature(function)
    names = [name for name in signature.parameters if name != "self"]

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if "self" in kwargs:
            raise unknown("option", "self", names)
        try:
            return validated(*args, **kwargs)
        except pydantic.ValidationError as error:
            raise explain(error, names, "option", list(signature.parameters)) from None

    return cast(F, call)


def parse(kind: Any, value: Any, name: str) -> Any:
    """`value` as the annotated type `kind`, such as `Seconds`; `name` is for the error."""
    try:
        model = pydantic.create_model("Option", value=(kind, Field(alias=name)))
        return cast(Any, model.model_validate({name: value})).value
    except pydantic.ValidationError as error:
        raise explain(error, [name], "option") from None
