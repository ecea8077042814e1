"""`uttt verify`."""

from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Json
from uttt_cli.output import print_json


def command(
    file: Annotated[Path, typer.Argument(help="As `uttt analyze --proof` writes it.")],
    as_json: Json = False,
) -> None:
    """Check a proof against every reply, with nothing but the rules."""
    from uttt_env.proofs import Unsound, read_proof, verify

    proof = read_proof(file)
    start, result = proof.start, ("loses", "draws", "wins")[proof.value + 1]
    claim = {"position": start.notation(), "rules": start.rules, "value": proof.value}
    try:
        moves = verify(proof)
    except Unsound as fault:
        if as_json:
            print_json(claim | {"sound": False, "fault": str(fault)})
        raise
    if as_json:
        print_json(claim | {"sound": True, "moves": moves})
    else:
        print(f"{start.notation()}\nSound: {'XO'[start.to_move]} {result}", end=" ")
        print(f"under {start.rules} rules. Moves checked against every reply: {moves:,}.")
