"""A proof as a JSON file."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from uttt_env.errors import InputError, shown
from uttt_env.files import write_atomically
from uttt_env.formats import Format
from uttt_env.proofs.check import Proof
from uttt_env.ultimate.state import State

FORMAT = Format("uttt-proof", version=1)
MAX_MOVES = 500_000  # of both strategies together
MAX_BYTES = 2**26  # a move takes 115


class _Fields(BaseModel, strict=True, extra="forbid"):
    format: str
    version: int
    rules: str
    position: str
    value: int = Field(ge=-1, le=1)
    strategies: dict[Literal["X", "O"], dict[str, str]]


def write_proof(path: Path, proof: Proof) -> None:
    fields = _Fields(
        **FORMAT.header,
        rules=proof.start.rules,
        position=proof.start.notation(),
        value=proof.value,
        strategies={"X": proof.strategies[0], "O": proof.strategies[1]},
    )
    write_atomically(path, json.dumps(fields.model_dump(), indent=1) + "\n")


def read_proof(path: Path) -> Proof:
    """The proof that a file claims to be. Only `verify` says whether it is sound."""
    stored = FORMAT.read(path, MAX_BYTES)
    try:
        fields = _Fields.model_validate(stored)
        start = State.from_notation(fields.position, fields.rules)
    except ValidationError as error:
        fault = error.errors()[0]
        where = "".join(f"{shown(key)}: " for key in fault["loc"])
        raise InputError(f"{path} is not a proof: {where}{fault['msg']}") from None
    except InputError as error:
        raise InputError(f"{path} is not a proof: {error}") from None
    strategies = fields.strategies.get("X", {}), fields.strategies.get("O", {})
    return Proof(start, fields.value, strategies)
