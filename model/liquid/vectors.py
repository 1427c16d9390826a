"""Vectors of WIDTH integers for numba code, with the operators of plain integers.

numba widens all scalar arithmetic to 64 bits, and a loop over it vectorises at under half this
speed. Here a result keeps the width of its vector, and LLVM picks the machine's instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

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


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = _Vector(kind.dtype.bitwidth).llvm
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous array of shape (rows, WIDTH)."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, array, *values), align=1)

    return _Vector(array.dtype.bitwidth)(array, row), emit


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write a row. The values must fit the array's type."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        narrow = _convert(builder, values[2], _Vector(array.dtype.bitwidth))
        builder.store(narrow, _row(context, builder, array, *values[:2]), align=1)

    return types.void(array, row, vector), emit


@intrinsic
def wide(_: Any, vector: Any) -> Any:
    """The same values in 32 bits."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _convert(builder, values[0], _Vector(32))

    return _Vector(32)(vector), emit


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Element by element, by the result of a comparison."""
    result = _widest(if_true, if_false)

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(values[0], *(_convert(builder, v, result) for v in values[1:]))

    return result(condition, if_true, if_false), emit


def _define(function: Any, instruction: Callable[..., Any], compares: bool = False) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        common = _widest(left, right)

        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return instruction(builder, *(_convert(builder, value, common) for value in values))

        return (_Vector(1) if compares else common)(left, right), emit

    @overload(function)
    def on_vectors(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if _Vector in (type(left), type(right)) else None


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.ge, lambda builder, a, b: builder.icmp_signed(">=", a, b), compares=True)
_define(operator.ne, lambda builder, a, b: builder.icmp_signed("!=", a, b), compares=True)
