"""Vectors of WIDTH integers for numba code, with the operators of plain integers.

numba widens all scalar arithmetic to 64 bits, and a loop over it vectorises at under half this
speed. Here a result keeps the width of its vector, and LLVM picks the machine's instructions.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 32

# numba's own annotation keeps the first argument, which callers do not pass.
intrinsic: Callable[[Any], Any] = extending.intrinsic


class _Vector(types.Type):
    def __init__(self, bits: int) -> None:
        super().__init__(f"Vector{bits}")
        self.bits = bits
        self.llvm = ir.VectorType(ir.IntType(bits), WIDTH)


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _convert(builder: Any, value: Any, to: _Vector) -> Any:
    """A vector at another width, or an integer in every element."""
    if isinstance(value.type, ir.VectorType):
        have, wanted = value.type.element.width, to.llvm
    else:
        have, wanted = value.type.width, to.llvm.element
    resize = builder.trunc if have > to.bits else builder.zext if have == 1 else builder.sext
    value = value if have == to.bits else resize(value, wanted)
    if wanted is to.llvm:
        return value
    first = builder.insert_element(to.llvm(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _Vector(32).llvm(None))


def _widest(*operands: Any) -> _Vector:
    return _Vector(max((kind.bits for kind in operands if isinstance(kind, _Vector)), default=32))


def _accessors(stride: int) -> tuple[Any, Any]:
    """To read and to write WIDTH elements of a contiguous array, from an index times `stride`."""

    def place(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
        data = context.make_array(kind)(context, builder, array).data
        first = builder.gep(data, [builder.mul(index, index.type(stride))])
        return builder.bitcast(first, _Vector(kind.dtype.bitwidth).llvm.as_pointer())

    def read(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.load(place(context, builder, array, *values), align=1)

        return _Vector(array.dtype.bitwidth)(array, types.intp), emit

    def write(_: Any, array: Any, index: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
            narrow = _convert(builder, values[2], _Vector(array.dtype.bitwidth))
            builder.store(narrow, place(context, builder, array, *values[:2]), align=1)

        return types.void(array, types.intp, vector), emit

    return intrinsic(read), intrinsic(write)


# What is stored must fit the array's type.
load, store = _accessors(WIDTH)  # by row, as if the shape were (rows, WIDTH)
load_from, store_from = _accessors(1)  # by element


@intrinsic
def wide(_: Any, vector: Any) -> Any:
    """The same values in 32 bits."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _convert(builder, values[0], _Vector(32))

    return _Vector(32)(vector), emit


@intrinsic
def saturated(_: Any, vector: Any, bits: Any) -> Any:
    """Held within so many signed bits, at most 16, in 16 bits."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        one = values[1].type(1)
        high = builder.sub(builder.shl(one, builder.sub(values[1], one)), one)
        held = _built_in("smax", builder, values[0], _convert(builder, builder.not_(high), vector))
        held = _built_in("smin", builder, held, _convert(builder, high, vector))
        return _convert(builder, held, _Vector(16))

    return _Vector(16)(vector, bits), emit


@intrinsic
def mask_of(_: Any, condition: Any) -> Any:
    """Bytes of -1 where a comparison holds, else 0."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.sext(values[0], _Vector(8).llvm)

    return _Vector(8)(condition), emit


@intrinsic
def bits_of(_: Any, mask: Any) -> Any:
    """A mask as an integer, whose lowest bit is the first element."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        signs = builder.icmp_signed("<", values[0], mask.llvm(None))
        return builder.zext(builder.bitcast(signs, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), emit


def repeating(values: Any, kind: Any) -> Any:
    """Each value repeated to fill 32 bits, for `spread`."""
    return np.repeat(np.asarray(values).astype(kind), 4 // np.dtype(kind).itemsize).view(np.int32)


@intrinsic
def spread(_: Any, repeated: Any, like: Any) -> Any:
    """A `repeating` value in every element. Spreading 32 bits is a load, with no arithmetic."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), WIDTH * like.bits // 32)
        first = builder.insert_element(kind(ir.Undefined), values[0], ir.IntType(32)(0))
        return builder.bitcast(builder.shuffle_vector(first, first, kind(None)), like.llvm)

    return like(types.int32, like), emit


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Element by element, by the result of a comparison."""
    result = _widest(if_true, if_false)

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(values[0], *(_convert(builder, v, result) for v in values[1:]))

    return result(condition, if_true, if_false), emit


def _define(function: Any, instruction: Callable[..., Any], compares: bool = False) -> None:
    """Lowered in place, as an overload would be compiled once for each pair of types."""

    def result(left: Any, right: Any) -> _Vector | None:
        if _Vector not in (type(left), type(right)):
            return None
        return _Vector(1) if compares else _widest(left, right)

    def emit(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _widest(*signature.args)
        return instruction(builder, *(_convert(builder, value, common) for value in values))

    type_callable(function)(lambda _: result)
    for operands in ((_Vector, _Vector), (_Vector, types.Integer), (types.Integer, _Vector)):
        lower_builtin(function, *operands)(emit)


def _operation(instruction: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    """A function of two operands, for which Python has no operator."""

    def function(left: Any, right: Any) -> Any:
        raise TypeError("Vectors exist only in compiled code.")

    _define(function, instruction)
    return function


def _built_in(name: str, builder: Any, left: Any, right: Any) -> Any:
    kind = ir.FunctionType(left.type, [left.type, left.type])
    name = f"llvm.{name}.v{WIDTH}i{left.type.element.width}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [left, right])


def _upper_half(extend: Callable[..., Any], builder: Any, left: Any, right: Any) -> Any:
    bits = left.type.element.width
    double = _Vector(2 * bits).llvm
    product = builder.mul(extend(builder, left, double), extend(builder, right, double))
    return builder.trunc(builder.lshr(product, double([bits] * WIDTH)), left.type)


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.ge, lambda builder, a, b: builder.icmp_signed(">=", a, b), compares=True)

larger = _operation(partial(_built_in, "smax"))
smaller = _operation(partial(_built_in, "smin"))
saturating_sum = _operation(partial(_built_in, "sadd.sat"))
upper_product = _operation(partial(_upper_half, ir.IRBuilder.sext))
unsigned_upper_product = _operation(partial(_upper_half, ir.IRBuilder.zext))
