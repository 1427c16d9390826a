"""The pins on which a standalone bitstream shows its events."""

from dataclasses import dataclass, replace
from typing import Literal

from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.contract.design import Design

OutputKind = Literal["class", "code", "strobe", "error"]


@dataclass(frozen=True)
class Output:
    """One pin. A task's shown class is its active one, unless that is background.

    class: on while the class `index` is shown.
    code: bit `index` of the shown class's number plus one, and off while none is shown.
    strobe: on from a clock after an event, when the code has settled, until the next result.
    error: on while the sensor is dead or wrong, or no model is held, and after a lost reading.
    """

    kind: OutputKind
    name: str  # for the user, who may have chosen it
    task: int = 0
    index: int = 0
    active_low: bool = False

    @property
    def port(self) -> str:
        """Its name in the gateware."""
        return "error" if self.kind == "error" else f"task{self.task}_{self.kind}{self.index}"

    def shows(self, shown: int | None) -> bool:
        """Whether a class's or a code's pin is on. Its level is that, inverted if `active_low`."""
        if self.kind == "code":
            return shown is not None and bool(shown + 1 >> self.index & 1)
        return shown == self.index


ERROR = Output("error", "error")


def class_outputs(design: Design, capacity: Capacity, reserved: set[str]) -> list[Output]:
    """A pin for each class that can raise an event, and for each spare class of the capacity."""
    outputs = []
    for task, label in enumerate(_labels(design, capacity)):
        known = design.tasks[task] if task < len(design.tasks) else None
        names = known.classes if known else ()
        spare = capacity.classes > max(len(each.classes) for each in design.tasks) or not known
        own = [
            Output("class", names[k] if k < len(names) else f"class{k}", task, k)
            for k in range(capacity.classes if spare else len(names))
            if not (known and k in known.event_rule.background)
        ]
        outputs += [_qualified(each, label, capacity, reserved) for each in own]
    return outputs


def coded_outputs(design: Design, capacity: Capacity, reserved: set[str]) -> list[Output]:
    """For each task a strobe, and enough bits for the number of a class."""
    outputs = []
    for task, label in enumerate(_labels(design, capacity)):
        bits = range(capacity.classes.bit_length())
        own = [
            Output("strobe", "strobe", task),
            *(Output("code", f"code{k}", task, k) for k in bits),
        ]
        outputs += [_qualified(each, label, capacity, reserved) for each in own]
    return outputs


def _labels(design: Design, capacity: Capacity) -> list[str]:
    spare = [f"task{task}" for task in range(len(design.tasks), capacity.tasks)]
    return [*(task.label for task in design.tasks), *spare]


def _qualified(output: Output, label: str, capacity: Capacity, reserved: set[str]) -> Output:
    """As TASK:NAME, where the name alone could mean another pin."""
    ambiguous = capacity.tasks > 1 or output.name in reserved
    return replace(output, name=f"{label}:{output.name}") if ambiguous else output


@dataclass(frozen=True)
class TeachPin:
    """An input. While it is low, every result is a lesson of the class `index`."""

    name: str
    task: int
    index: int

    @property
    def port(self) -> str:
        return f"task{self.task}_teach{self.index}"


def teach_pins(design: Design) -> list[TeachPin]:
    """Those that a user can ask for: teach:CLASS, or with several tasks teach:TASK:CLASS."""
    return [
        TeachPin(":".join(["teach", *[task.label] * (len(design.tasks) > 1), name]), at, index)
        for at, task in enumerate(design.tasks if design.learning else ())
        for index, name in enumerate(task.classes[: task.teachable])
    ]
