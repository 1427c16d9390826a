"""The routed delays in nextpnr's SDF file, for timing the paths that it gets wrong."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

_DELAY = r"\([-\d.]+:[-\d.]+:([-\d.]+)\)"  # the slowest corner


class Delays:
    """In picoseconds, between ports that are named `cell/port`."""

    def __init__(self, sdf: str) -> None:
        self._kinds: dict[str, str] = {}
        self._onward: dict[str, list[tuple[str, float]]] = defaultdict(list)
        self._setup: dict[str, float] = {}
        self._launches: list[tuple[str, float]] = []  # a clocked output, after its clock
        for source, sink, delay in re.findall(rf"\(INTERCONNECT (\S+) (\S+) {_DELAY}", sdf):
            self._onward[source].append((sink, float(delay)))
        for kind, name, body in re.findall(
            r'\(CELLTYPE "(\w+)"\)\s*\(INSTANCE (\S+)\)(.*?)(?=\(CELLTYPE|\Z)', sdf, re.DOTALL
        ):
            self._kinds[name] = kind
            for source, sink, delay in re.findall(rf"\(IOPATH (\S+) (\S+) {_DELAY}", body):
                if source.startswith("CLK"):
                    self._launches.append((f"{name}/{sink}", float(delay)))
                else:
                    self._onward[f"{name}/{source}"].append((f"{name}/{sink}", float(delay)))
            for port, delay in re.findall(rf"\(SETUPHOLD \(\w+ (\S+)\) \(\w+ \S+\) {_DELAY}", body):
                self._setup[f"{name}/{port}"] = float(delay)

    def bridge(self, kinds: tuple[str, ...], delay: float) -> None:
        """Join each input to each output, in cells of these kinds, which nextpnr left untimed."""
        outputs = [port for port in self._onward if self._kind_of(port) in kinds]
        sinks = {sink for arcs in self._onward.values() for sink, _ in arcs}
        for port in outputs:
            self._onward[_cell_of(port)].append((port, delay))
        for port in sinks:
            if self._kind_of(port) in kinds:
                self._onward[port].append((_cell_of(port), 0))

    def slowest(self, starts_in: Callable[[str], bool] = lambda kind: True) -> float:
        """The longest way from a clock to a register, from cells of some kinds; 0 if none."""

        @cache
        def remaining(port: str) -> float:
            arcs = self._onward.get(port, ())
            return max([self._setup.get(port, 0), *(delay + remaining(to) for to, delay in arcs)])

        launches = [(port, ps) for port, ps in self._launches if starts_in(self._kind_of(port))]
        return max((ps + remaining(port) for port, ps in launches), default=0)

    def into(self, ending: str) -> list[float]:
        """Of the wires to each port whose name ends so."""
        arcs = (arc for each in self._onward.values() for arc in each)
        return [delay for port, delay in arcs if port.endswith(ending)]

    def _kind_of(self, port: str) -> str:
        return self._kinds.get(_cell_of(port), "")


def _cell_of(port: str) -> str:
    return port.rpartition("/")[0]
