"""Processor instructions and stack memory that Numba does not offer by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from uttt_env.kernels.compiler import array_at


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """The number of set bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), build


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), build


@intrinsic
def prefetch(typing: Any, array: Any) -> Any:
    """Start loading an array's first item into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, flag = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        item = builder.bitcast(context.make_array(array)(context, builder, args[0]).data, pointer)
        builder.call(function, [item, flag(0), flag(3), flag(1)])  # to read, to keep, as data

    return types.void(array), build


@intrinsic
def copy_of(typing: Any, record: Any) -> Any:
    """A copy of a record on the stack. It lasts until the caller returns or copies here again."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        copy = cgutils.alloca_once(builder, context.get_data_type(record))
        copy.align = 16
        size = context.get_constant(types.intp, record.size)
        cgutils.raw_memcpy(builder, copy, args[0], size, 1)
        return copy

    return record(record), build


@intrinsic(prefer_literal=True)
def scratch(typing: Any, size: Any, dtype: Any) -> Any:
    """An uninitialised array of constant `size` on the stack. It lasts until the caller returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_data_type(array_type.dtype)
        with builder.goto_entry_block():
            data = builder.alloca(element, size=size.literal_value)
            data.align = 64
        length = context.get_constant(types.intp, size.literal_value)
        return array_at(context, builder, array_type, data, length)

    return array_type(size, dtype), build


@intrinsic
def view_as(typing: Any, buffer: Any, dtype: Any) -> Any:
    """The memory of bytes or of a contiguous array, as a flat array of `dtype`."""
    if buffer.layout != "C":
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_helper(builder, buffer, args[0])
        element = context.get_data_type(array_type.dtype)
        data = builder.bitcast(source.data, element.as_pointer())
        size = builder.mul(source.nitems, source.itemsize)
        length = builder.udiv(size, size.type(context.get_abi_sizeof(element)))
        return array_at(context, builder, array_type, data, length)

    return array_type(buffer, dtype), build


@intrinsic
def call_at(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at `address`, which returns an int64. An array goes as its pointer."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.int64)
            for kind, value in zip(arguments, cgutils.unpack_tuple(builder, args[1]), strict=True)
        ]
        function = ir.FunctionType(ir.IntType(64), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), values)

    return types.int64(types.int64, arguments), build


@intrinsic
def shaped(typing: Any, array: Any, shape: Any) -> Any:
    """The start of a flat array's memory, as an array of this shape."""
    array_type = types.Array(array.dtype, len(shape), "C")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        sizes = cgutils.unpack_tuple(builder, args[1])
        return array_at(context, builder, array_type, data, *sizes)

    return array_type(array, types.UniTuple(types.intp, len(shape))), build
