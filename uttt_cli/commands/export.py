"""`uttt export`."""

from pathlib import Path
from typing import Annotated

import typer

from uttt_cli.options import Json, OwnGame
from uttt_cli.output import console, print_json


def command(
    checkpoint: Annotated[str, typer.Argument(help="A network's file, a run, or packaged.")],
    onnx: Annotated[Path, typer.Option(help="The new file, such as network.onnx.")],
    module: Annotated[
        str | None, typer.Option(metavar="PACKAGE.FILE.NAME", help="Your own module's class.")
    ] = None,
    game: OwnGame = None,
    as_json: Json = False,
) -> None:
    """Write a network as an ONNX model, and check it in onnxruntime."""
    from algorithms.networks.onnx_export import export_onnx

    difference = export_onnx(checkpoint, onnx, module)
    if as_json:
        print_json({"onnx": str(onnx), "difference": difference})
    else:
        console().print(f"Wrote {onnx}. In onnxruntime it is within {difference:.1g} of torch.")
