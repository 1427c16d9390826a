"""`Timing`: the clock that all stages keep."""

from dataclasses import dataclass

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.support.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Timing:
    """How frames become steps, and steps become decisions.

    A sample is cut into `bins` or `looks` equal parts; at most one of the two exceeds 1. Each bin
    has spike counts of its own. Each look reads the counts so far, and may end the sample early.

    With a hop, each window is a sample that starts from rest, unless the liquid is `continuous`.
    It then runs each frame once and never rests: a bin is one hop, and a window is the last `bins`
    of them. Its lags reach back to the restart, and the first result comes after a whole window.
    """

    steps_per_frame: int  # a multiple of the number of parts, unless continuous or stacked
    frames: int = 1  # per sample, or 0 when each sample states its own length
    max_frames: int = 1
    hop: int = 0  # above 0, the input is endless and a window of `frames` starts at each hop
    bins: int = 1
    looks: int = 1
    continuous: bool = False
    longest_seen: int = 0  # frames in training's longest series, if it is known

    def __post_init__(self) -> None:
        check_range("The longest series, in frames,", self.max_frames, 1, limits.MAX_FRAMES)
        check_range("The number of steps", self.steps_per_frame, 1, limits.MAX_STEPS)
        check_range("The number of steps in a sample", self.max_steps, 1, limits.MAX_STEPS)
        check_range("The hop", self.hop, 0, limits.MAX_FRAMES if self.frames else 0)
        check_range("The number of time bins", self.bins, 1, limits.MAX_PARTS)
        check_range("The number of looks", self.looks, 1, limits.MAX_PARTS)
        check_range("The longest series seen", self.longest_seen, 0, limits.MAX_FRAMES)
        if self.frames not in (0, self.max_frames):
            raise InputError(f"Samples of {self.frames} frames need the same max_frames.")
        if self.looks > 1 and (self.bins > 1 or self.frames != 1 or self.hop):
            raise InputError("An early decision needs table rows and a single time bin.")
        if self.continuous and not 0 < self.frames == self.bins * self.hop:
            raise InputError("A continuous liquid needs a window of one hop for each time bin.")

    @property
    def parts(self) -> int:
        return self.bins * self.looks

    @property
    def max_steps(self) -> int:
        return self.max_frames * self.steps_per_frame

    @property
    def replays(self) -> bool:
        """Whether windows that overlap are each run from rest."""
        return bool(self.hop) and not self.continuous

    @property
    def usual_frames(self) -> int:
        """The length of sample for which times are given."""
        return self.frames or min(self.longest_seen or self.max_frames, self.max_frames)
