"""Vectors of four doubles for numba code.

A double holds a filter's products exactly, and most processors multiply and round four of them at
once, which they cannot do with 64-bit integers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 4
_LLVM = ir.VectorType(ir.DoubleType(), LANES)


class _Doubles(types.Type):
    """The arithmetic operators take one of these, and another or a float."""


_DOUBLES = _Doubles("Doubles")


@register_model(_Doubles)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Doubles) -> None:
        super().__init__(manager, kind, _LLVM)


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _LLVM:
        return value
    first = builder.insert_element(_LLVM(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _LLVM.as_pointer()), [row])


def _load(_: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous array of shape (rows, LANES)."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_row(context, builder, array, *values), align=1)

    return _DOUBLES(array, row), emit


def _store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _row(context, builder, array, *values[:2]), align=1)

    return types.void(array, row, vector), emit


def _define(instruction: Callable[..., Any], operands: int, function: Any = None) -> Any:
    """Give a function, or else a new one, its meaning for vectors."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return instruction(builder, *(_spread(builder, value) for value in values))

    def one(value: Any) -> _Doubles | None:
        return _DOUBLES if value == _DOUBLES else None

    def two(left: Any, right: Any) -> _Doubles | None:
        return one(left)

    function = function or (lambda *_: None)
    type_callable(function)(lambda _: one if operands == 1 else two)
    lower_builtin(function, _Doubles, *[types.Any] * (operands - 1))(emit)
    return function


def _built_in(name: str) -> Callable[..., Any]:
    def instruction(builder: Any, value: Any) -> Any:
        kind, full = ir.FunctionType(_LLVM, [_LLVM]), f"llvm.{name}.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full), [value])

    return instruction


def _exact(instruction: Callable[..., Any]) -> Callable[..., Any]:
    """Nothing is rounded, so a product and a sum may be fused."""
    return lambda builder, left, right: instruction(builder, left, right, flags=("contract",))


def _choosing(order: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(order, a, b), a, b)


load: Any = extending.intrinsic(_load)
store: Any = extending.intrinsic(_store)
_define(_exact(ir.IRBuilder.fadd), 2, operator.add)
_define(_exact(ir.IRBuilder.fsub), 2, operator.sub)
_define(_exact(ir.IRBuilder.fmul), 2, operator.mul)
_define(_built_in("fabs"), 1, abs)
truncated = _define(_built_in("trunc"), 1)
larger = _define(_choosing(">"), 2)
smaller = _define(_choosing("<"), 2)
