"""`Capacity`: the sizes that a bitstream fixes. Any design within them can be loaded."""

from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, NamedTuple, Protocol, Self

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.formats import BYPASS_BOUND, dot_bound
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.support.errors import InputError

# A stack's scores would fill their worst-case width only if every weight were at an end of its
# range. Trained ones stay about 7 bits short of it, and each bit costs some 25 logic cells.
_MOST_TRIMMED = 5


class Size(NamedTuple):
    """A field of `Capacity`. Its check, its `--max` flag and its place in INFO follow from this."""

    least: int
    largest: int
    code: str  # of `struct`, on the wire
    spare: str = ""  # what its flag leaves room for, if a core can have more than a design needs
    stage: str = ""  # an optional stage, which a core and a design must both have or both lack


def _size(*traits: Any, default: Any = MISSING, **named: Any) -> Any:
    return field(default=default, metadata={"size": Size(*traits, **named)})


def _switch(stage: str) -> Any:
    return _size(0, 1, "?", stage=stage, default=False)


class Sized(Protocol):
    """A `Design`."""

    def sizes(self, **spare: int) -> dict[str, Any]: ...

    def check_runs_as_stack(self, most_steps: int) -> None: ...

    def stacked_result_bits(self) -> int: ...


@dataclass(frozen=True, kw_only=True)
class Capacity:
    """A design must have this lattice and these stages, and at most each of the other sizes."""

    rows: int = _size(limits.MIN_SIDE, limits.MAX_SIDE, "H")
    columns: int = _size(limits.MIN_SIDE, limits.MAX_SIDE, "H")
    lanes: int = _size(1, limits.MAX_SIDE, "H")
    inputs: int = _size(1, limits.MAX_INPUTS, "H", "inputs")  # and also the words of a frame
    tasks: int = _size(1, limits.MAX_TASKS, "H", "tasks")
    classes: int = _size(2, limits.MAX_CLASSES, "H", "classes in a task")
    bits: int = _size(limits.MIN_BITS, limits.MAX_BITS, "H", "bits in a readout weight")
    steps: int = _size(1, limits.MAX_STEPS, "I", "steps in a sample")
    frames: int = _size(1, limits.MAX_FRAMES, "H", "frames in a series")  # 1: table rows only
    bins: int = _size(1, limits.MAX_PARTS, "H", "time bins")
    looks: int = _size(1, limits.MAX_PARTS, "H", "looks for an early decision")
    dimension: int = _size(0, limits.MAX_STATES, "H", "rows of a basis")  # 0: folded only
    history: int = _size(1, limits.MAX_HISTORY, "I", "raw words kept for windows and differences")
    bands: int = _size(0, limits.MAX_BANDS, "H", "bands in a filter bank", "filter bank", default=0)
    graded: bool = _switch("graded inputs")
    shared: bool = _switch("shared basis")
    continuous: bool = _switch("continuous")
    prototypes: int = _size(
        0, limits.MAX_PROTOTYPES, "B", "prototypes of an anomaly score", default=0
    )
    residuals: int = _size(0, limits.MAX_RESIDUALS, "B", "residuals of each prototype", default=0)
    learns: bool = _switch("learning")  # a design must then have just these `bits`
    bypassed: int = _size(0, limits.MAX_INPUTS, "H", "inputs of an anomaly score", default=0)
    layers: int = _size(1, limits.MAX_LIQUIDS, "B", "layers of a stack", default=1)
    frame_steps: int = _size(0, limits.MAX_STEPS, "I", default=0)  # of a stack; else 0
    trimmed: int = _size(0, _MOST_TRIMMED, "B", default=0)  # bits of a stack's `result_bits`
    halvings: int = _size(0, limits.MAX_HALVINGS, "B", default=0)  # for the bank's lowest band
    filtered: int = _size(0, limits.MAX_INPUTS, "H", default=0)  # words of the bank's frame
    levelled: bool = _switch("level control")
    held: int = _size(0, limits.MAX_HISTORY, "I", stage="sleep", default=0)  # words, while asleep

    def __post_init__(self) -> None:
        check_range(
            f"The number of lanes for rows of {self.columns} neurons", self.lanes, 1, self.columns
        )
        for name, size in SIZES.items():
            check_range(f"The capacity in {name}", getattr(self, name), size.least, size.largest)
        if self.shared and not self.dimension:
            raise InputError("A core with a shared basis needs a capacity in dimension.")
        if bool(self.prototypes) != bool(self.residuals):
            raise InputError("An anomaly score needs a capacity in both prototypes and residuals.")
        if self.bypassed and not self.prototypes:
            raise InputError("A capacity in bypassed inputs needs one in prototypes.")
        if self.continuous and self.frames == 1:
            raise InputError("A continuous core needs a capacity of at least 2 frames.")
        if self.stacked and not (
            self.graded and self.shared and self.frames > 1 and self.frame_steps
        ):
            raise InputError("A core for a stack needs graded inputs, a shared basis and frames.")
        if self.stacked and (self.looks > 1 or self.bypassed):
            raise InputError("A core for a stack can have no capacity in looks or bypassed inputs.")
        if self.trimmed and not self._can_trim:
            raise InputError("Only a stack with no learning or anomaly score has trimmed results.")

    @classmethod
    def of(cls, design: Sized, *, lanes: int = 1, **spare: int) -> Self:
        """The least capacity for a design, raised to the `spare` sizes, which are field names.

        Unless they are given too, `steps` and `history` grow to serve spare frames and inputs.
        """
        for name in (name for name in spare if name not in SPARE):
            raise InputError(f"There is no capacity in {name!r}, only {', '.join(SPARE)}.")
        capacity = cls(lanes=lanes, **design.sizes(**spare))
        if not capacity._can_trim:
            return capacity
        unused = capacity.result_bits - design.stacked_result_bits()
        return replace(capacity, trimmed=min(max(unused, 0), _MOST_TRIMMED))

    def check_holds(self, design: Sized) -> None:
        """Refuse a design that does not fit, naming every size that is short."""
        needed, short = replace(self.of(design), trimmed=0), []
        if needed.dimension and needed.bins == 1:  # either layout of a basis will do
            needed = replace(needed, shared=self.shared)
        for name, size in SIZES.items():
            wanted, had = getattr(needed, name), getattr(self, name)
            if size.stage and bool(wanted) != bool(had):
                has, lacks = ("model", "bitstream") if wanted else ("bitstream", "model")
                raise InputError(
                    f"The model does not fit the bitstream: the {has} has the stage "
                    f"{size.stage!r}, and the {lacks} does not."
                )
            exact = name in ("rows", "columns") or (name == "bits" and self.learns)
            if wanted > had or (exact and wanted != had):
                short.append(f"{wanted} {name} where it has {had}")
        if short:
            raise InputError(f"The model does not fit the bitstream: it needs {', '.join(short)}.")
        if self.stacked:
            design.check_runs_as_stack(self.frame_steps)
        if self.trimmed and (bits := design.stacked_result_bits()) > self.result_bits:
            raise InputError(
                f"The model does not fit the bitstream: its weights could give results of {bits} "
                f"bits, where it has {self.result_bits}. Build one for this model."
            )

    @property
    def neurons(self) -> int:
        """Of each layer."""
        return self.rows * self.columns

    @property
    def stacked(self) -> bool:
        return self.layers > 1

    @property
    def _can_trim(self) -> bool:
        return self.stacked and not (self.learns or self.prototypes)

    @property
    def result_bits(self) -> int:
        """The signed width of a result word: enough for any margin of a design that it holds."""
        bound = dot_bound(self.layers * self.neurons, self.steps, self.bits, self.dimension)
        bound += bool(self.bypassed) * BYPASS_BOUND * self.frames
        return max(4 * bound, self.classes, self.looks).bit_length() + 1 - self.trimmed


SIZES: dict[str, Size] = {each.name: each.metadata["size"] for each in fields(Capacity)}
SPARE = {name: size.spare for name, size in SIZES.items() if size.spare}
