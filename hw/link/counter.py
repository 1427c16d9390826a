"""A counter that can be loaded, in one logic cell a bit."""

from amaranth import Mux, Value


def down_or_load(counter: Value, counting: Value, value: Value) -> Value:
    """The counter less one if `counting`, or else `value`.

    On an iCE40 the choice fits into the adder's own LUTs only if the signal that chooses is also
    the adder's second operand. A plain `counter - 1` takes twice the cells.
    """
    return Mux(counting, counter + counting.replicate(len(counter)), value)
