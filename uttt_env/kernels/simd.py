"""Short vectors for kernels, which LLVM maps to the host's instructions (AVX-512, AVX2, NEON).

`load` makes a vector, `store` writes one, and `+ - * / & ^` work lane by lane. Where the second of
two operands is a number, it stands for every lane. Numba's own vectoriser gives up on loops as
short as a node's children, and cannot keep a running sum in registers across rows.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from uttt_env.kernels.compiler import inline

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _lanes(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """`value` itself if it is a vector, or else repeated in every lane."""
    if isinstance(kind, Vector):
        return value
    empty = context.get_value_type(vector)(None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), _I32(0))
    return _shuffle(builder, first, [0] * vector.lanes)


def _shuffle(builder: Any, value: Any, order: Any) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(_I32, len(order))(list(order)))


def _address(context: Any, builder: Any, array: Any, args: Any, vector: Vector) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    if context.enable_boundscheck:
        last = builder.add(args[1], _I64(vector.lanes - 1))
        length = context.make_array(array)(context, builder, args[0]).nitems
        cgutils.do_boundscheck(context, builder, last, length)
    return builder.bitcast(
        builder.gep(data, [args[1]]), context.get_value_type(vector).as_pointer()
    )


def _greater(builder: Any, vector: Vector, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if vector.is_float else builder.icmp_signed)(">", left, right)


def _as_bits(builder: Any, flags: Any) -> Any:
    bits = builder.bitcast(flags, ir.IntType(flags.type.count))
    return bits if flags.type.count == 64 else builder.zext(bits, _I64)


def _instruction(for_floats: str, for_integers: str) -> Callable[..., Any]:
    def combine(builder: Any, vector: Vector, left: Any, right: Any) -> Any:
        return getattr(builder, for_floats if vector.is_float else for_integers)(left, right)

    return combine


def _maximum(builder: Any, vector: Vector, left: Any, right: Any) -> Any:
    return builder.select(_greater(builder, vector, left, right), left, right)


def _minimum(builder: Any, vector: Vector, left: Any, right: Any) -> Any:
    return builder.select(_greater(builder, vector, left, right), right, left)


def _lanewise(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return combine(builder, left, args[0], _lanes(context, builder, args[1], right, left))

        return left(left, right), build

    return apply


def _reduction(combine: Callable[..., Any]) -> Any:
    """Folds halves together, so a sum of floats is the same on every processor."""

    @intrinsic
    def apply(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = args[0]
            while half := value.type.count // 2:
                low, high = (_shuffle(builder, value, range(at, at + half)) for at in (0, half))
                value = combine(builder, vector, low, high)
            return builder.extract_element(value, _I32(0))

        return vector.dtype(vector), build

    return apply


def _define(symbols: tuple[Callable[..., Any], ...], combine: Callable[..., Any]) -> None:
    apply = _lanewise(combine)

    def choose_body(left: Any, right: Any) -> Any:
        def body(left: Any, right: Any) -> Any:
            return apply(left, right)

        return body if isinstance(left, Vector) else None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose_body)


_add = _instruction("fadd", "add")
_define((operator.add, operator.iadd), _add)
_define((operator.sub, operator.isub), _instruction("fsub", "sub"))
_define((operator.mul, operator.imul), _instruction("fmul", "mul"))
_define((operator.truediv,), _instruction("fdiv", "sdiv"))
_define((operator.and_,), _instruction("and_", "and_"))
_define((operator.xor,), _instruction("xor", "xor"))
maximum, minimum = _lanewise(_maximum), _lanewise(_minimum)
total, largest = _reduction(_add), _reduction(_maximum)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`array[start : start + lanes]`, where `lanes` is a constant power of two."""
    if not isinstance(lanes, types.IntegerLiteral) or array.layout != "C":
        return None
    vector = Vector(array.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args, vector), align=1)

    return vector(array, types.int64, lanes), build


@intrinsic
def store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args, vector), align=1)

    return types.none(array, types.int64, vector), build


@intrinsic
def to_float(typing: Any, vector: Any) -> Any:
    floats = Vector(types.float32, vector.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], context.get_value_type(floats))

    return floats(vector), build


@intrinsic
def count_bits(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type])
        name = f"llvm.ctpop.v{vector.lanes}{args[0].type.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector(vector), build


@intrinsic
def where_positive(typing: Any, test: Any, vector: Any, otherwise: Any) -> Any:
    """`vector` in the lanes where `test` is above zero, and `otherwise` in the rest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = _greater(builder, test, args[0], args[0].type(None))
        return builder.select(flags, args[1], _lanes(context, builder, args[2], otherwise, vector))

    return vector(test, vector, otherwise), build


@intrinsic
def first_lanes(typing: Any, vector: Any, count: Any, padding: Any) -> Any:
    """`vector` in the first `count` lanes, and `padding` in the rest."""
    indices = Vector(types.int32, vector.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limit = _lanes(context, builder, args[1], count, indices)
        flags = _greater(builder, indices, limit, limit.type(list(range(vector.lanes))))
        return builder.select(flags, args[0], _lanes(context, builder, args[2], padding, vector))

    return vector(vector, count, padding), build


@intrinsic
def at_least(typing: Any, vector: Any, bound: Any) -> Any:
    """One bit for each lane that is not below `bound`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = _greater(builder, vector, _lanes(context, builder, args[1], bound, vector), args[0])
        return _as_bits(builder, builder.not_(below))

    return types.int64(vector, bound), build


@intrinsic
def tagged(typing: Any, vector: Any, start: Any, mask: Any) -> Any:
    """Finite float32 lanes with their index, counted from `start`, in the low bits of `mask`.

    Seven bits change each by under 0.002%, and `tag_of(largest(...))` is then a cheap argmax.
    """
    indices = Vector(types.int32, vector.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _lanes(context, builder, args[1], start, indices)
        tags = builder.add(first, first.type(list(range(vector.lanes))))
        kept = builder.not_(_lanes(context, builder, args[2], types.int64, indices))
        bits = builder.and_(builder.bitcast(args[0], first.type), kept)
        return builder.bitcast(builder.or_(bits, tags), args[0].type)

    return vector(vector, start, types.int64), build


@intrinsic
def tag_of(typing: Any, number: Any, mask: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(builder.bitcast(args[0], _I32), builder.trunc(args[1], _I32))

    return types.uint32(types.float32, types.int64), build


@intrinsic
def dot_pairs(typing: Any, left: Any, right: Any) -> Any:
    """Multiply int16 lanes, and add neighbours into int32. A number as `right` packs one pair."""
    sums = Vector(types.int32, left.lanes // 2)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        other = builder.bitcast(_lanes(context, builder, args[1], right, sums), args[0].type)
        wide = ir.VectorType(_I32, left.lanes)
        products = builder.mul(builder.sext(args[0], wide), builder.sext(other, wide))
        even, odd = (_shuffle(builder, products, range(at, left.lanes, 2)) for at in (0, 1))
        return builder.add(even, odd)

    return sums(left, right), build


@inline
def clip(vector: Any, limit: float) -> Any:
    return minimum(maximum(vector, -limit), limit)


@inline
def exp(vector: Any) -> Any:
    """For lanes up to 0: within 0.01% down to -5, and still positive below -20."""
    small = maximum(vector, -20.0) * (1 / 64)
    power = ((small * (1 / 6) + 0.5) * small + 1.0) * small + 1.0
    for _ in range(6):
        power *= power
    return power
