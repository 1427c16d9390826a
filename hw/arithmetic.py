"""Small pieces of pipelined arithmetic that the parts of the core share."""

from collections.abc import Sequence

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value


def stage(m: Module, value: Value, name: str, *, when: Value | None = None) -> Signal:
    """`value` one clock later. With no reset, so that a DSP or an adder can absorb the register.

    Call it outside any `If` or `State`, which would become the register's enable.
    """
    register = Signal(value.shape(), name=name, reset_less=True)
    if when is None:
        m.d.sync += register.eq(value)
    else:
        with m.If(when):
            m.d.sync += register.eq(value)
    return register


def delayed(m: Module, value: Value, name: str, clocks: int, *, reset: bool = False) -> list[Value]:
    """`value` now, and after each number of clocks up to `clocks`."""
    taps = [value]
    for clock in range(1, clocks + 1):
        taps.append(Signal(value.shape(), name=f"{name}_{clock}", reset_less=not reset))
        m.d.sync += taps[-1].eq(taps[-2])
    return taps


def multiplied(m: Module, left: Value, right: Value, name: str) -> Value:
    """The product of two registers, two clocks later.

    An iCE40's DSP absorbs both stages: one after its partial products and one at its output. The
    second has an enable, low only at power-up, because without one Yosys 0.71 maps it to another
    register of the DSP and then takes the product for zero.
    """
    awake = stage(m, Const(1), f"{name}_awake")
    return stage(m, stage(m, left * right, f"{name}_parts"), name, when=awake)


def choose(m: Module, values: Sequence[Value], index: Value, name: str) -> Value:
    """`values[index]`, valid from one clock after either changes."""
    return stage(m, Value.cast(Array(values)[index]), name) if len(values) > 1 else values[0]


def below(value: Value, bound: Value) -> Value:
    """`value < bound`, with no inverter if `value` comes from a register that holds its inverse."""
    total = ~value + bound
    return ~total[-1] if value.shape().signed else total[-1]


def fits(value: Value, bits: int) -> Value:
    """Whether a signed value needs at most `bits` bits."""
    top = value[bits - 1 :]
    return top.all() | ~top.any()


def saturate(value: Value, bits: int) -> Value:
    """The nearest signed value of `bits` bits."""
    negative = value[-1]
    limit = Cat((~negative).replicate(bits - 1), negative)
    return Mux(fits(value, bits), value[:bits], limit).as_signed()


def at_least(value: Value, bound: int) -> Value:
    """Unsigned `value >= bound` as plain gates, a third the size of a carry chain."""
    reached = Const(1)
    for position, bit in enumerate(value):
        reached = bit & reached if bound >> position & 1 else bit | reached
    return reached


def times(value: Value, constant: int) -> Value:
    """A product by shifts and adds, which synthesis would otherwise give a whole DSP."""
    first, *rest = (value.shift_left(k) for k in range(constant.bit_length()) if constant >> k & 1)
    return sum(rest, first)


def wrapping(counter: Value, last: Value) -> Value:
    """The next value of a counter that returns to zero after its last."""
    return Mux(last, 0, counter + 1)


def next_below(counter: Value, count: int) -> Value:
    """The next value of a counter from 0 to `count - 1`, which may well wrap by itself."""
    if count == 1 << len(counter):
        return counter + 1
    return wrapping(counter, at_least(counter, count - 1))
