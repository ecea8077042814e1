"""The name and version of a stored format, and the upgrades that bring its old files to today's."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uttt_env.errors import InputError, short_repr
from uttt_env.files import read_text


@dataclass(frozen=True)
class Format:
    """`upgrades[n]` changes a file's contents, in place, from version n to version n + 1.

    A version that only allows more than the one before it needs none.
    """

    name: str
    version: int
    upgrades: Mapping[int, Callable[..., None]] = field(default_factory=dict)
    is_named: bool = True  # whether its files hold the name, and not only the version

    @property
    def header(self) -> dict[str, Any]:
        name = {"format": self.name} if self.is_named else {}
        return name | {"version": self.version}

    def version_of(self, header: Any, source: object = "") -> int:
        """The version that a file's header gives, if it is of this format and known."""
        place = f"{source}: " if source else ""
        if not isinstance(header, dict) or (self.is_named and "format" not in header):
            raise InputError(f"{place}damaged, or not a file of the format '{self.name}'")
        if self.is_named and header["format"] != self.name:
            found = short_repr(header["format"])
            raise InputError(f"{place}its format is {found}, but '{self.name}' is needed")
        if (version := header.get("version")) not in range(1, self.version + 1):
            raise InputError(
                f"{place}{self.name} version {short_repr(version)} is unknown to this release, "
                f"which reads up to {self.version}; upgrade uttt-env"
            )
        return int(header["version"])

    def upgrade(self, header: Any, source: object, *contents: Any) -> None:
        """Check a file's header, and then bring it and any further contents to today's version."""
        for version in range(self.version_of(header, source), self.version):
            try:
                if step := self.upgrades.get(version):
                    step(header, *contents)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise InputError(f"{source}: damaged ({short_repr(error)})") from None
        header["version"] = self.version

    def loads(self, text: str | bytes, source: object, *contents: Any) -> dict[str, Any]:
        """The JSON object in `text`, upgraded."""
        try:
            header = json.loads(text)
        except (ValueError, RecursionError):
            header = None
        self.upgrade(header, source, *contents)
        return header

    def read(self, path: Path, limit: int) -> dict[str, Any]:
        """The JSON object in a file of at most `limit` bytes, upgraded."""
        return self.loads(read_text(path, limit), path)
