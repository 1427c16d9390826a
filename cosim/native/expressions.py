"""C++ for the logic between some bits and the state that they depend on."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import takewhile
from typing import NamedTuple

from eigenliquid.cosim.native.netlist import WORD, Bits, Operation, ones

_LONGEST_INLINED = 2000  # characters

Scope = tuple[int, ...]  # the blocks that a line stands in, from the outermost


class _Run(NamedTuple):
    """Neighbouring bits of one operation's result, sign-extended to `length`, moved to `place`."""

    source: int
    start: int
    taken: int
    length: int
    place: int


class _Operand(NamedTuple):
    constant: int
    runs: list[_Run]


class Line(NamedTuple):
    """C++ with a place for each operand."""

    scope: Scope
    template: str
    operands: Sequence[Bits]


class Cone(NamedTuple):
    """Lines with their operands filled in, and the `operations` that those use."""

    statements: list[str]
    operations: set[int]


class Logic:
    """A net that none of the operations drives is low."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._operations = operations
        self._drivers = {
            net: (source, at)
            for source, operation in enumerate(operations)
            for at, net in enumerate(operation.result)
        }

    def cone(self, lines: Sequence[Line]) -> Cone:
        """A value that is used once stands where it is used, so a choice skips its other side.

        Any other is worked out at the start of the smallest block that holds all its uses.
        """
        wanted = [list(map(self._operand, line.operands)) for line in lines]
        needed: dict[int, list[_Operand]] = {}
        waiting = [source for operands in wanted for source in _sources(operands)]
        while waiting:
            if (source := waiting.pop()) not in needed:
                needed[source] = list(map(self._operand, self._operations[source].operands))
                waiting += _sources(needed[source])
        graph = {source: _sources(operands) for source, operands in needed.items()}
        order = list(TopologicalSorter(graph).static_order())

        uses = defaultdict[int, list[Scope]](list)
        for line, operands in zip(lines, wanted, strict=True):
            for source in _sources(operands):
                uses[source].append(line.scope)
        scopes = {}
        for source in reversed(order):
            scopes[source] = _enclosing(uses[source])
            for earlier in graph[source]:
                uses[earlier].append(scopes[source])

        named, texts = defaultdict[Scope, list[str]](list), dict[int, str]()
        for source in order:
            operation = self._operations[source]
            text = operation.formula.format(*(self._text(o, texts) for o in needed[source]))
            if not operation.exact:
                text = f"({text}) & {ones(len(operation.result))}"
            if not operation.operands or (len(uses[source]) == 1 and len(text) < _LONGEST_INLINED):
                texts[source] = f"word({text})"
            else:
                texts[source] = f"v{source}"
                named[scopes[source]].append(f"word v{source} = {text};")
        statements = []
        for line, operands in zip(lines, wanted, strict=True):
            statements += named.pop(line.scope, [])
            statements.append(line.template.format(*(self._text(o, texts) for o in operands)))
        return Cone(statements, set(needed))

    def _operand(self, bits: Bits) -> _Operand:
        constant, runs = 0, list[_Run]()
        for place, net in enumerate(bits):
            if net not in self._drivers:
                constant |= (net == "1") << place
                continue
            source, at = self._drivers[net]
            if runs and (run := runs[-1]).source == source and run.place + run.length == place:
                if run.taken == run.length and at == run.start + run.taken:
                    runs[-1] = _Run(source, run.start, run.taken + 1, run.length + 1, run.place)
                    continue
                if at == run.start + run.taken - 1:
                    runs[-1] = _Run(source, run.start, run.taken, run.length + 1, run.place)
                    continue
            runs.append(_Run(source, at, 1, 1, place))
        return _Operand(constant, runs)

    def _text(self, operand: _Operand, texts: dict[int, str]) -> str:
        terms = [self._term(run, texts[run.source]) for run in operand.runs]
        if operand.constant or not terms:
            terms.append(f"{operand.constant}ull")
        return terms[0] if len(terms) == 1 else f"({' | '.join(terms)})"

    def _term(self, run: _Run, text: str) -> str:
        if run.taken < run.length:
            text = f"word(int64_t({text} << {WORD - run.start - run.taken}) >> {WORD - run.taken})"
        elif run.start:
            text = f"({text} >> {run.start})"
        has_more = run.start + run.taken < len(self._operations[run.source].result)
        if has_more or run.taken < run.length:
            text = f"({text} & {ones(run.length)})"
        return f"({text} << {run.place})" if run.place else text


def _enclosing(scopes: Sequence[Scope]) -> Scope:
    pairs = zip(min(scopes), max(scopes), strict=False)
    return tuple(block for block, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _sources(operands: Sequence[_Operand]) -> list[int]:
    return [run.source for operand in operands for run in operand.runs]
