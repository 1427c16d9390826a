"""What the user can say about a data file. Plain values only, so that `--help` stays quick."""

from dataclasses import dataclass

from eigenliquid.model.contract import limits
from eigenliquid.model.contract.limits import check_range
from eigenliquid.model.support.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How a file is written. Whatever is None is worked out from the file."""

    encoding: str | None = None
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # spellings of a missing value, beyond the usual ones


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """What the columns mean and how to split the rows. A column is a name or a number from 1."""

    labels: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    test: str | None = None
    holdout: float = 0.2  # the share of the samples, when there is no test file
    unlabelled: str | None = None
    series: bool = False
    audio: str | None = None
    bands: int = 16
    window: int | None = None
    hop: int | None = None
    group: str | None = None
    dialect: Dialect = Dialect()

    def __post_init__(self) -> None:
        if self.series + (self.audio is not None) + (self.window is not None) > 1:
            raise InputError("Give only one of --series, --audio and --window.")
        if not 0 <= self.holdout <= 0.9:
            raise InputError(f"--holdout must be from 0 to 0.9, not {self.holdout}.")
        if self.hop is not None and self.window is None:
            raise InputError("--hop needs --window.")
        for name, frames in (("--window", self.window), ("--hop", self.hop)):
            if frames is not None:
                check_range(name, frames, 1, limits.MAX_FRAMES)
        check_range("The number of labels", len(self.labels), 0, limits.MAX_TASKS)
