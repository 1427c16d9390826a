"""`Recipe`: all the options of one training, checked against each other."""

from dataclasses import KW_ONLY, FrozenInstanceError, dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.options import Names, OneOf, check_options, option, options_of
from eigenliquid.model.training.parameters import (
    PRESETS,
    AnomalyOptions,
    ClassOptions,
    LiquidOptions,
)
from eigenliquid.model.training.target import Target

if TYPE_CHECKING:
    from eigenliquid.model.contract.design import Design

USUAL_LATTICE = (8, 8)


@dataclass(unsafe_hash=True)
class Recipe(AnomalyOptions, ClassOptions, LiquidOptions):
    """The user's options, checked as they are given and then frozen. Training follows a `Plan`."""

    _: KW_ONLY
    ambient: tuple[str, ...] = option(
        (),
        Names(),
        "A recording in which nothing happens, or a folder of them; repeat it for several. The "
        "liquid then listens without end, and is trained and calibrated against them.",
        "Decision",
        "PATH",
    )
    board: Target | None = None

    def __post_init__(self) -> None:
        check_options(self)
        for name in OPTIONS:  # a grid search gives NumPy's integers
            if isinstance(value := getattr(self, name), Integral) and not isinstance(value, int):
                vars(self)[name] = int(value)
        if self.lattice is not None:
            vars(self)["lattice"] = int(self.lattice[0]), int(self.lattice[1])
        states = self.neurons * (self.bins or 1)
        check_range("Neurons times time bins", states, 1, limits.MAX_STATES)
        self.check_frames(self.max_frames or 1)
        self._check_together()

    def __setattr__(self, name: str, value: Any) -> None:
        """`frozen=True` is not to be had, since the estimators share the bases and set them."""
        if name in vars(self):
            raise FrozenInstanceError(f"Change {name} with dataclasses.replace.")
        super().__setattr__(name, value)

    def or_preset(self, name: str) -> Any:
        """One of the options that a preset fills in."""
        return getattr(self, name) or PRESETS[self.preset][name]

    @property
    def usual_lattice(self) -> tuple[int, int]:
        """The user's, or the one that all but large liquids get."""
        return self.lattice or USUAL_LATTICE

    @property
    def neurons(self) -> int:
        return self.usual_lattice[0] * self.usual_lattice[1]

    @property
    def studies_random_liquid(self) -> bool:
        """Whether an option is set that belongs to the random liquid of either paper."""
        paper = self.preset == "paper" or self.readout == "least-squares"
        chosen = (self.inhibitory, self.link_density, self.neuron) != (None, None, None)
        return paper or chosen or bool(self.plasticity) or self.input_gain != 1

    @property
    def may_learn(self) -> bool:
        """Whether the liquid may have graded inputs, and be tuned."""
        return self.epochs != 0 and not self.studies_random_liquid

    @property
    def listens(self) -> bool:
        """Whether the model is for an endless stream, with events."""
        return bool(self.background or self.sensor or self.ambient or self.false_events)

    @property
    def deadline_us(self) -> float | None:
        return self.board.deadline_us if self.board else None

    @property
    def banks_sound(self) -> bool:
        """Whether sound goes through the chip's filter bank, and not the host's spectrogram."""
        return bool(self.bank) or (self.bank is None and self.preset != "paper")

    def allows(self, design: "Design") -> bool:
        """Whether it fits the board and keeps within the deadline, where there are any."""
        board, deadline = self.board, self.deadline_us
        if board is None:
            return True
        return board.fits(design) and (deadline is None or board.latency_us(design) <= deadline)

    def check_frames(self, frames: int) -> None:
        """Refuse options that samples of this many frames rule out."""
        if self.looks > 1 and (frames > 1 or (self.bins or 1) > 1):
            raise InputError("An early decision needs table rows and a single time bin.")
        if self.steps:
            what = f"The number of steps in a sample, at {self.steps:,} a frame,"
            check_range(what, self.steps * frames, 1, limits.MAX_STEPS)

    def _check_together(self) -> None:
        solves = self.or_preset("readout") == "least-squares"
        solves |= self.or_preset("dimension") == "hannan-quinn"
        if self.tikhonov and not solves:
            raise InputError("tikhonov applies to the least-squares readout. Choose that too.")
        if self.epochs and self.studies_random_liquid:
            raise InputError(
                "epochs trains a new liquid by gradient, so it cannot go with plasticity, "
                "input_gain, inhibitory, link_density, neuron, the least-squares readout or the "
                "paper's preset."
            )
        if (self.start or (self.layers or 1) > 1) and (
            not self.may_learn or self.layout in ("folded", "factored")
        ):
            raise InputError(
                "A stack of liquids is tuned, with a shared basis in each. So layers and start "
                "cannot go with epochs 0, another layout, the paper's preset or the options of a "
                "random liquid."
            )
        if self.listens and (solves or self.looks > 1):
            raise InputError("Events need the logistic readout and a single look.")
        if self.neuron and (self.plasticity or self.sensor or (self.board and self.board.required)):
            raise InputError("A board, a sensor and plasticity have only the default neuron.")
        if self.deadline_us and self.sensor:
            raise InputError(
                "With a sensor, the hop and --clock set the latency. Leave --latency out."
            )
        sets_basis = self.layout == "factored" or isinstance(self.dimension, int)
        if self.deadline_us and (sets_basis or self.preset == "paper"):
            raise InputError(
                "--latency sizes the liquid and its readout, so it cannot go with --layout "
                "factored, a number for --dimension or the paper's preset."
            )
        if self.learn and self.looks > 1:
            raise InputError("A chip that learns needs whole samples, so leave looks out.")
        if self.layout == "shared" and solves:
            raise InputError("The shared layout needs the logistic readout and its dimension.")
        if (self.steps or 0) % (parts := (self.bins or 1) * self.looks):
            raise InputError(f"{self.steps} steps cannot be cut into {parts} equal parts.")


OPTIONS = options_of(Recipe)
CHOICES = {n: each.domain.words for n, each in OPTIONS.items() if isinstance(each.domain, OneOf)}
