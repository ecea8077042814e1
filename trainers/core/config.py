"""Settings, from defaults, YAML files and `key=value` overrides, each laid over the last."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self, TypeAlias

import pydantic
import yaml
from pydantic import BeforeValidator, Field

from algorithms.options import Integer, Seconds, Seed, explain
from trainers.core.formats import CONFIG
from uttt_env.errors import InputError, choose, short_repr, unknown
from uttt_env.files import read_text, user_path
from uttt_env.games import is_dotted, state_class, typed_game

MAX_BYTES = 100_000
MAX_DEPTH = 8

Settings: TypeAlias = dict[str, Any]  # dotted key -> value
ConfigSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | None"
Count = Annotated[Integer, Field(ge=1, le=10**7)]
CountOrZero = Annotated[Integer, Field(ge=0, le=10**7)]
Game = Annotated[str, BeforeValidator(lambda name: state_class(name).game)]


def one_of(*names: str) -> Any:
    """For an `Annotated[str, ...]` that holds one of `names`, typed in any letter case."""
    return BeforeValidator(lambda name: choose("value", name, names))


def setting(default: Any, help: str) -> Any:
    """A default with its line of help, from which the presets and the reference are written."""
    return Field(default, description=help)


class Section(pydantic.BaseModel, frozen=True, extra="forbid"):
    """A group of settings."""


class TrainingConfig(Section, frozen=True):
    """The keys that all trainers have."""

    fixed: ClassVar[tuple[str, ...]] = ("game",)  # keys and sections that a resumed run must keep

    version: Integer = setting(CONFIG.version, "of this file's format")
    game: Game = setting("uttt", "or tictactoe or isolation; give your own as --game")
    seed: Seed = setting(0, "the same seed gives the same run")
    iterations: Count = setting(100, "raise it to go on with a finished run")
    time_limit: Seconds | None = setting(None, "such as 30m; the iteration that passes it is last")
    checkpoint_every: CountOrZero = setting(10, "iterations between checkpoints; 0 for none")

    @classmethod
    def from_settings(cls, *layers: tuple[str, Settings]) -> Self:
        """Lay each (source, settings) over those before it. An error names the source at fault."""
        merged: Settings = {}
        keys = list(cls().settings())
        sections = {key.partition(".")[0] for key in keys if "." in key}
        for source, settings in layers:
            version = str(settings.get("version", CONFIG.version))
            CONFIG.version_of(
                {"version": int(version[:9]) if version.isdecimal() else version}, source
            )
            for key, value in settings.items():
                if key in keys:
                    merged[key] = value
                elif key not in sections:
                    raise InputError(f"{source}: {unknown('key', key, keys)}")
                elif value is not None:
                    example = next(known for known in keys if known.startswith(f"{key}."))
                    raise InputError(f"{source}: '{key}' is a section, with keys like '{example}'")
        try:
            return cls.model_validate(_nested(merged))
        except pydantic.ValidationError as error:
            key = ".".join(part for part in error.errors()[0]["loc"] if isinstance(part, str))
            sources = [f"{source}: " for source, settings in layers if key in settings]
            raise InputError("".join(sources[-1:]) + str(explain(error, keys, "key"))) from None

    def check_machine(self) -> None:
        """Raise InputError if these settings ask for something that this machine lacks."""

    def settings(self) -> Settings:
        return dict(flattened(self.model_dump(mode="json")))

    def as_yaml(self) -> str:
        return as_yaml(self.model_dump(mode="json"))


def as_yaml(settings: Mapping[str, Any]) -> str:
    return yaml.safe_dump(settings, sort_keys=False)


def read_layers(config: ConfigSource, overrides: Sequence[str]) -> list[tuple[str, Settings]]:
    """A file or a mapping, and then overrides, as `TrainingConfig.from_settings` takes them."""
    layers = [("--set", _with_game(_read_override(override))) for override in overrides]
    if isinstance(config, Mapping):
        return [("config", _with_game(dict(flattened(config)))), *layers]
    if config is not None:
        path = user_path(config)
        return [(str(path), read_settings(read_text(path, MAX_BYTES), str(path))), *layers]
    return layers


def _with_game(typed: Settings) -> Settings:
    """Load the user's own game, if the caller names one. That in a file is never imported."""
    is_own = isinstance(typed.get("game"), type) or is_dotted(typed.get("game"))
    return typed | {"game": typed_game(typed["game"])} if is_own else typed


def read_settings(text: str, source: str) -> Settings:
    """Those of a YAML document, as text."""
    pasted = re.sub(r"(?m)^```.*", "", text).replace("\xa0", " ")  # as from a web page
    document = _read_yaml(pasted, source)
    if not isinstance(document, dict | None):
        raise InputError(f"{source}: expected lines of 'key: value', not {short_repr(document)}")
    settings: Settings = {}
    for key, value in flattened(document or {}):
        if key in settings:
            raise InputError(f"{source}: key {short_repr(key)} is given twice")
        settings[key] = value
    return settings


def _read_override(override: str) -> Settings:
    key, equals, value = override.partition("=")
    if not equals or len(override) > MAX_BYTES:
        raise InputError(f"--set takes key=value, as in iterations=10, not {short_repr(override)}")
    return dict(flattened({key: _read_yaml(value, f"--set {key[:60]}")}))


class _Loader(yaml.BaseLoader):
    """Leaves every value as text for its key's type to read, so `010` is ten and `1e-3` a number.

    It refuses what could explode (aliases, deep nesting) or be lost (a key given twice).
    """

    _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases (*name) are not read", problem_mark=mark)
        if self._depth >= MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"nested over {MAX_DEPTH} deep", problem_mark=mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node).strip()
        return None if text.lower() in ("", "~", "null", "none") else text

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"key {short_repr(key.value)} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        problem = " ".join(filter(None, (error.context, error.problem)))
        hint = "; YAML takes spaces, not tabs" if "'\\t'" in problem else ""
        raise InputError(f"{source}:{line} {problem}{hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not plain text") from None


def flattened(mapping: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in mapping.items():
        key = prefix + str(name).strip().lower().replace("-", "_")
        if isinstance(value, Mapping):
            yield from flattened(value, f"{key}.")
        else:
            yield key, value


def _nested(settings: Settings) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return nested
