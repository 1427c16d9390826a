"""`Schema`: how a file becomes samples. It is learned once and stored in the model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, Self, get_args

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.data.options import UNITS, WORDS, check_name_pattern
from eigenliquid.model.support.errors import InputError

Kind = Literal["table", "series", "log", "audio"]
Role = Literal["feature", "label", "audio", "group", "id", "ignored", "unused"]

MAX_BANDS = 64
MIN_RATE, MAX_RATE = 1_000, 384_000  # of sound


def _is_count(number: object) -> bool:
    return isinstance(number, Integral) and 0 <= int(number) < 2**31


class Titled:
    """How a column is called in outputs and messages."""

    name: str
    position: int

    @property
    def title(self) -> str:
        return self.name or f"column {self.position + 1}"

    @property
    def quoted(self) -> str:
        return repr(self.name) if self.name else self.title


@dataclass(frozen=True, kw_only=True)
class Field(Titled):
    """A column of the training file, and the part that it plays."""

    name: str  # empty when the file gives none
    position: int  # from 0
    role: Role
    reason: str = ""  # why it was left out
    levels: tuple[str, ...] = ()  # a label's classes, or the categories that get an input each
    other: str | None = None  # the category that is 0, in a text feature of two
    fill: tuple[float, ...] = ()  # what each of a feature's inputs is when the cell is missing
    in_name: bool = False  # it comes from a recording's folder or file name
    quantity: bool = False  # a label that is a number to predict, and has no classes
    extends: int | None = None  # the position of the label to whose column it added classes

    def __post_init__(self) -> None:
        texts = (self.name, self.reason, *self.categories)
        sound = all(isinstance(text, str) for text in texts) and all(map(math.isfinite, self.fill))
        if not (sound and self.role in get_args(Role) and _is_count(self.position)):
            raise InputError(f"The description of column {self.name!r} is malformed.")

    @property
    def categories(self) -> tuple[str, ...]:
        return self.levels if self.other is None else (*self.levels, self.other)


@dataclass(frozen=True, kw_only=True)
class LogMel:
    """The log-mel spectrogram that the host takes of a recording."""

    rate: int  # every recording is resampled to this, in Hz
    bands: int = 16
    window_ms: int = 32
    hop_ms: int = 16

    def __post_init__(self) -> None:
        if not all(isinstance(value, int) for value in vars(self).values()):
            raise InputError("The audio settings must be whole numbers.")
        check_range("The sample rate", self.rate, MIN_RATE, MAX_RATE)
        check_range("The number of mel bands", self.bands, 1, MAX_BANDS)
        check_range("The audio window, in ms,", self.window_ms, 4, 1000)
        check_range("The audio hop, in ms,", self.hop_ms, 1, 1000)


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The training data's columns, but for those that are the readings of a series in one row.

    A sample is a row of a table, a window of a log, or a whole series. Sound is of the kind
    "audio", whole or in windows: 16-bit readings at `rate`, unless there is a `front_end`.
    """

    kind: Kind
    fields: tuple[Field, ...]
    width: int  # the number of columns in the training file
    header: bool  # the user wrote the names, so a file with other names is an error
    missing: tuple[str, ...] = ()
    window: int = 0  # in readings
    hop: int = 0
    front_end: LogMel | None = None
    rate: float | None = None  # readings a second, where it is known
    recorded_rate: float | None = None  # that of training's logs, if the sensor could not give it
    name_pattern: str | None = None
    units: tuple[
        str, ...
    ] = ()  # of each channel in training, if it was turned into a sensor's words
    words_per_unit: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.front_end:
            object.__setattr__(self, "rate", self.front_end.rate)
        if self.name_pattern is not None:
            check_name_pattern(self.name_pattern)
        for rate in (self.rate, self.recorded_rate):
            if rate is not None and not 0 < rate < math.inf:
                raise InputError(f"The sample rate must be positive, not {rate}.")
        scales = [0 < scale < math.inf for scale in self.words_per_unit]
        if scales != [unit in (*UNITS, WORDS) or None for unit in self.units]:
            raise InputError("The units of the channels are malformed.")

    @property
    def is_sound(self) -> bool:
        return self.kind == "audio"

    @property
    def rows_are_readings(self) -> bool:
        """Whether a sample is many rows: a window of them, a recording, or those of one id."""
        return self.kind != "table" and bool(self.with_role("feature"))

    @property
    def stream_hop(self) -> int:
        """The hop that the core sees. Log-mel windows reach it as whole series."""
        return 0 if self.front_end else self.hop

    @property
    def sensor_scales(self) -> dict[str, float]:
        """The words for one of a sensor's own units, such as "g", where they are known."""
        pairs = zip(self.units, self.words_per_unit, strict=True)
        return {UNITS[unit][0]: words / UNITS[unit][1] for unit, words in pairs if unit != WORDS}

    def with_role(self, *roles: Role) -> list[Field]:
        return [field for field in self.fields if field.role in roles]

    def labels_by_task(self, design: Design) -> dict[int, Field]:
        """The label of each task, by the task's number. An anomaly score has none."""
        labelled = [at for at, task in enumerate(design.tasks) if not task.prototypes]
        return dict(zip(labelled, self.with_role("label"), strict=False))

    def channel_names(self) -> list[str]:
        """What each word of a reading is, where the file says."""
        if self.front_end:
            return [f"mel band {band + 1}" for band in range(self.front_end.bands)]
        if self.is_sound:
            return ["sound"]
        return [
            name
            for field in self.with_role("feature")
            for name in [f"{field.title}={level}" for level in field.levels] or [field.title]
        ]

    @classmethod
    def plain(cls, design: Design, names: Sequence[str] = ()) -> Self:
        """For a design trained from arrays: its features in order, then its labels."""
        timing = design.timing
        kind: Kind = "log" if timing.hop else "table" if timing.frames == 1 else "series"
        centres = design.encoder.origin.astype(float)
        direct = (design.scaler.lag == 0) & (design.bank is None)
        channel = design.scaler.channel[direct]
        centres[channel] += design.scaler.centre[direct] * design.encoder.step[channel]
        features = [
            Field(name=names[at] if names else "", position=at, role="feature", fill=(centre,))
            for at, centre in enumerate([] if kind == "series" else centres.tolist())
        ]
        labels = [
            Field(name=task.label, position=at, role="label", quantity=True)
            if task.scale
            else Field(name=task.label, position=at, role="label", levels=task.classes)
            for at, task in enumerate((t for t in design.tasks if not t.prototypes), len(features))
        ]
        return cls(
            kind=kind,
            fields=(*features, *labels),
            width=len(features) + len(labels),
            header=bool(names),
            window=timing.frames * design.stride if timing.hop else 0,
            hop=timing.hop * design.stride,
        )

    def check_against(self, design: Design) -> None:
        """Refuse a schema whose samples the design could not take."""
        features, timing = self.with_role("feature"), design.timing
        check_range("The number of columns", self.width, 0, 2 * limits.MAX_FRAMES)
        inputs = [len(field.fill) for field in features]
        cut = (timing.frames * design.stride, timing.hop * design.stride)
        sound = self.rate and len(self.with_role("audio")) == 1
        channels = {
            "table": sum(inputs),
            "log": self.hop and sum(inputs),
            "series": sum(inputs) or design.channels,
            "audio": sound and len(self.channel_names()),
        }
        if (
            channels.get(self.kind) != design.channels
            or inputs != [len(field.levels) or 1 for field in features]
            or (self.stream_hop and (self.window, self.hop) != cut)
            or not all(map(_is_count, (self.width, self.window, self.hop)))
            or self.window > limits.MAX_FRAMES * design.stride
            or not bool(self.window) == bool(self.hop) <= (self.kind in ("log", "audio"))
            or len({field.position for field in self.fields}) < len(self.fields)
            or not all(isinstance(text, str) for text in self.missing)
        ):
            raise InputError("The schema does not belong to this design.")
