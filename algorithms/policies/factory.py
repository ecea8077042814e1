"""`py`: a policy from a user's own function or class."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from algorithms.options import Seed, parse
from uttt_env.errors import InputError, short_repr
from uttt_env.games import state_class
from uttt_env.policy import AnyPolicy
from uttt_env.user_code import describe, importable, resolve

_WORDS = {"true": True, "false": False, "none": None}
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,30})")
_REAL = re.compile(r"-?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def from_factory(
    factory: str = "", seed: int | str | None = None, game: str = "uttt", **options: str
) -> AnyPolicy:
    """Call `factory`, such as `package.module.name`, with the options.

    Numbers, `true`, `false` and `none` arrive as such, unless the parameter is annotated `str`.
    The factory is given `seed=` if it takes one, and `game=` if it has a parameter of that name.
    What it returns is a policy, or an agent with the course's `deliberate`.
    """
    if not factory:
        raise InputError("write factory=module.name for the function name in module.py")
    make = resolve(factory)
    parameters = _parameters(make)
    arguments = {key: _value(text, parameters.get(key)) for key, text in options.items()}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if "seed" in parameters or (takes_any and not hasattr(make, "deliberate")):
        arguments["seed"] = parse(Seed, seed, "seed") if isinstance(seed, str) else seed
    if "game" in parameters:
        arguments["game"] = game
    try:
        with importable():
            policy = make(**arguments)
    except (Exception, SystemExit) as error:
        raise InputError(f"{factory} failed: {describe(error)}") from error
    if not callable(policy) and hasattr(policy, "deliberate"):
        return _agent_policy(policy, game)
    if not callable(policy):
        raise InputError(
            f"{factory} returned {short_repr(policy)}, not a callable from observation to action"
        )
    return policy


def _agent_policy(agent: Any, game: str) -> AnyPolicy:
    from uttt_env.bridge.course import AgentPolicy  # here, as the bridge loads websockets

    if state_class(game).game != "uttt":
        raise InputError(f"the course's agents play only uttt, not {game}")
    return AgentPolicy(agent)


def _parameters(make: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(make).parameters)
    except ValueError:  # compiled code may have no signature
        return {"seed": inspect.Parameter("seed", inspect.Parameter.KEYWORD_ONLY)}


def _value(text: str, parameter: inspect.Parameter | None) -> Any:
    if parameter and parameter.annotation in (str, "str"):
        return text
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _REAL.fullmatch(text) else _WORDS.get(text.lower(), text)
