"""`Capacity`: the sizes that a bitstream fixes. Any design within them can be loaded."""

from dataclasses import dataclass, fields
from typing import Self

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.design import Design, dot_bound
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.support.errors import InputError

_LEAST = {"classes": 2, "bits": limits.MIN_BITS, "dimension": 0}
_LARGEST = {
    "inputs": limits.MAX_INPUTS,
    "tasks": limits.MAX_TASKS,
    "classes": limits.MAX_CLASSES,
    "bits": limits.MAX_BITS,
    "steps": limits.MAX_STEPS,
    "frames": limits.MAX_FRAMES,
    "bins": limits.MAX_PARTS,
    "looks": limits.MAX_PARTS,
    "dimension": limits.MAX_STATES,
    "history": limits.MAX_HISTORY,
}


@dataclass(frozen=True, kw_only=True)
class Capacity:
    """A design must have exactly this lattice, and at most each of the other sizes."""

    rows: int
    columns: int
    lanes: int
    inputs: int  # input neurons, and also channels
    tasks: int
    classes: int  # per task
    bits: int
    steps: int  # per sample
    frames: int  # per sample; 1 builds a core for table rows only
    bins: int
    looks: int
    dimension: int  # rows of a shared basis; 0 builds no factored layout
    history: int  # raw words kept for windows and differences

    def __post_init__(self) -> None:
        check_range(
            f"The number of lanes for rows of {self.columns} neurons", self.lanes, 1, self.columns
        )
        for name, largest in _LARGEST.items():
            least = _LEAST.get(name, 1)
            check_range(f"The capacity in {name}", getattr(self, name), least, largest)

    @classmethod
    def of(cls, design: Design, *, lanes: int = 1, **spare: int) -> Self:
        """The least capacity for a design, raised to the `spare` sizes, which are field names.

        Unless they are given too, `steps` and `history` grow to serve spare frames and inputs.
        """
        timing = design.timing
        table = timing.frames == 1 and not timing.hop and not design.scaler.lag.any()
        sizes = {
            "inputs": max(design.inputs, design.channels),
            "tasks": len(design.tasks),
            "classes": max(len(task.classes) for task in design.tasks),
            "bits": design.bits,
            "steps": timing.max_steps,
            "frames": 1 if table else max(timing.max_frames, 2),
            "bins": timing.bins,
            "looks": timing.looks,
            "dimension": design.basis_rows,
            "history": design.history,
        }
        for name, size in spare.items():
            if name not in sizes:
                raise InputError(f"There is no capacity in {name!r}, only {', '.join(sizes)}.")
            if size < sizes[name]:
                raise InputError(f"The model needs a capacity of {sizes[name]} {name}, not {size}.")
        frames = spare.get("frames", timing.max_frames)
        kept_frames = frames if timing.hop else design.history // design.channels
        channels = spare.get("inputs", design.channels)
        sizes["steps"] = min(frames * timing.steps_per_frame, limits.MAX_STEPS)
        sizes["history"] = min(kept_frames * channels, limits.MAX_HISTORY)
        return cls(
            rows=design.network.rows, columns=design.network.columns, lanes=lanes, **sizes | spare
        )

    def check_holds(self, design: Design) -> None:
        """Refuse a design that does not fit, naming every size that is short."""
        needed = self.of(design)
        short = [
            f"{getattr(needed, field.name)} {field.name} where it has {getattr(self, field.name)}"
            for field in fields(self)
            if getattr(needed, field.name) > getattr(self, field.name)
            or (
                field.name in ("rows", "columns")
                and getattr(needed, field.name) != getattr(self, field.name)
            )
        ]
        if short:
            raise InputError(f"The model does not fit the bitstream: it needs {', '.join(short)}.")

    @property
    def neurons(self) -> int:
        return self.rows * self.columns

    @property
    def result_bits(self) -> int:
        """The signed width of a result word: enough for the widest margin."""
        bound = dot_bound(self.neurons, self.steps, self.bits, self.dimension)
        return max(4 * bound, self.classes, self.looks).bit_length() + 1
