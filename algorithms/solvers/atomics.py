"""Instructions for memory that threads share. Each takes an array, and acts on its first item."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _first_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@intrinsic
def read_in_order(typing: Any, cell: Any) -> Any:
    """Read a uint32 after all the reads that come before, and before all that come after."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.fence("acquire")
        return builder.load_atomic(_first_item(context, builder, signature, args), "acquire", 4)

    return types.uint32(cell), build


@intrinsic
def write_last(typing: Any, cell: Any, value: Any) -> Any:
    """Write a uint32, so that whoever sees it also sees this thread's earlier writes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store_atomic(args[1], _first_item(context, builder, signature, args), "release", 4)

    return types.void(cell, types.uint32), build


@intrinsic
def swap_if(typing: Any, cell: Any, expected: Any, value: Any) -> Any:
    """Write a uint32 if the cell still holds `expected`, before any later write. Says if it did."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = _first_item(context, builder, signature, args)
        outcome = builder.cmpxchg(item, args[1], args[2], "acquire", "monotonic")
        builder.fence("release")
        return builder.extract_value(outcome, 1)

    return types.boolean(cell, types.uint32, types.uint32), build
