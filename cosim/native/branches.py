"""Turns the multiplexers in front of registers back into `if` statements.

Registers then share the test of an enable or a reset, and one that holds its value costs nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from eigenliquid.cosim.native.expressions import Line, Scope
from eigenliquid.cosim.native.netlist import MUX, Bits, Net, Operation

_DEEPEST = 32  # blocks, well within what compilers take


class Assignment(NamedTuple):
    """`statement` has a place for the value `bits`. It is left out where those are `held`."""

    statement: str
    bits: Bits
    held: Bits = ()

    @property
    def holds(self) -> bool:
        return list(self.bits) == list(self.held)


class _Mux(NamedTuple):
    select: Net
    high: Net
    low: Net


class Branches:
    """`wanted` is all that the operations feed besides one another. The nets `low` never rise."""

    def __init__(self, operations: Sequence[Operation], wanted: Iterable[Bits], low: Bits) -> None:
        operands = [*wanted, *(bits for operation in operations for bits in operation.operands)]
        uses = Counter(net for bits in operands for net in bits)
        self._low = {"0", *low}
        self._muxes = {
            net: _Mux(operation.operands[0][0], *sides)
            for operation in operations
            if operation.formula == MUX
            for net, *sides in zip(operation.result, *operation.operands[1:], strict=True)
            if uses[net] == 1  # else it would be written out once for each use
        }

    def lines(self, assignments: Iterable[Assignment], scope: Scope = ()) -> Iterator[Line]:
        groups = defaultdict[Net, list[Assignment]](list)
        for assignment in assignments:
            while (select := self._select(assignment)) in self._low:
                assignment = self._given(assignment, high=False)
            if select is not None and len(scope) < _DEEPEST:
                groups[select].append(assignment)
            elif not assignment.holds:
                yield Line(scope, assignment.statement, [assignment.bits])
        for number, (select, group) in enumerate(groups.items()):
            if len(group) == 1 and not self._may_hold(group[0]):
                yield Line(scope, group[0].statement, [group[0].bits])
                continue
            for high, head in ((True, "if ({}) {{"), (False, "else {{")):
                side = [self._given(assignment, high=high) for assignment in group]
                yield Line(scope, head, [[select]] * high)
                yield from self.lines(side, (*scope, 2 * number + high))
                yield Line(scope, "}}", [])

    def _select(self, assignment: Assignment) -> Net | None:
        """The one net that chooses the whole value, if there is one."""
        selects = {
            self._muxes[net].select if net in self._muxes else None for net in assignment.bits
        }
        return selects.pop() if len(selects) == 1 else None

    def _given(self, assignment: Assignment, *, high: bool) -> Assignment:
        muxes = [self._muxes[net] for net in assignment.bits]
        return assignment._replace(bits=[mux.high if high else mux.low for mux in muxes])

    def _may_hold(self, assignment: Assignment) -> bool:
        waiting = [assignment]
        while waiting and not waiting[-1].holds:
            if self._select(last := waiting.pop()) is not None:
                waiting += [self._given(last, high=high) for high in (False, True)]
        return bool(waiting)
