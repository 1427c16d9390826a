"""Vectors of WIDTH single-precision numbers for numba code, as `kernel.vectors` has of integers.

LLVM leaves a loop over so few samples unvectorised, or guards each with checks for overlap.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from eigenliquid.model.kernel.vectors import WIDTH, intrinsic

_LLVM = ir.VectorType(ir.FloatType(), WIDTH)
_FUSED = ("contract",)  # a product and a sum may be one instruction


class _Singles(types.Type):
    pass


_SINGLES = _Singles("Singles")
register_model(_Singles)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _SINGLES:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_LLVM(ir.Undefined), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(data.type.pointee, WIDTH)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values, **options)


@intrinsic
def get(_: Any, array: Any, row: Any) -> Any:
    """WIDTH neighbouring values of a contiguous array of singles or integers, as singles."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        found = builder.load(_row(context, builder, array, *values), align=1)
        return found if array.dtype == types.float32 else builder.sitofp(found, _LLVM)

    return _SINGLES(array, types.intp), emit


@intrinsic
def put(_: Any, array: Any, row: Any, vector: Any) -> Any:
    """The reverse of `get`. The values must fit the array's type."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        place, value = _row(context, builder, array, *values[:2]), values[2]
        if array.dtype != types.float32:
            value = builder.fptosi(value, place.type.pointee)
        builder.store(value, place, align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def zeros(_: Any) -> Any:
    return _SINGLES(), lambda *_: _LLVM(None)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        start = ir.FloatType()(0)
        return _call(
            builder, "vector.reduce.fadd", start.type, start, *values, fastmath=["reassoc"]
        )

    return types.float32(vector), emit


def _define(function: Any, instruction: Callable[..., Any], operands: int = 2) -> Any:
    """For a vector with vectors or numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return instruction(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    def of_one(only: Any) -> Any:
        return _SINGLES if only == _SINGLES else None

    def of_two(left: Any, right: Any) -> Any:
        return of_one(left) or of_one(right)

    type_callable(function)(lambda _: of_one if operands == 1 else of_two)
    mixed = [(_Singles, _Singles), (_Singles, types.Number), (types.Number, _Singles)]
    for kinds in [(_Singles,)] if operands == 1 else mixed:
        lower_builtin(function, *kinds)(emit)
    return function


def _operation(instruction: Callable[..., Any], operands: int = 2) -> Callable[..., Any]:
    def function(*_: Any) -> Any:
        raise TypeError("Vectors exist only in compiled code.")

    return _define(function, instruction, operands)


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, ir.IRBuilder.fdiv)

root = _operation(lambda builder, a: _call(builder, "sqrt", _LLVM, a), 1)
floor = _operation(lambda builder, a: _call(builder, "floor", _LLVM, a), 1)
at_least = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
at_most = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
