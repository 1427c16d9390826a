"""The front end: from readings to frames, and from frames to samples or windows."""

from dataclasses import dataclass
from typing import Any

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.stages.base import Context, Stage
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.filter_bank import FilterBank, band_energies
from eigenliquid.model.stages.level import LevelControl, levelled
from eigenliquid.model.stages.sleep import Sleep, Stillness, hops_heard
from eigenliquid.model.support.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class FrontEnd(Stage):
    """With no bank, each reading is a frame."""

    encoder: Encoder
    bank: FilterBank | None = None
    level: LevelControl | None = None
    sleep: Sleep | None = None

    def __post_init__(self) -> None:
        if (self.level or self.sleep) and not self.bank:
            raise InputError("A level control and sleep work on the frames of a filter bank.")

    @property
    def channels(self) -> int:
        return self.encoder.origin.size

    @property
    def stride(self) -> int:
        return self.bank.stride if self.bank else 1

    @property
    def words(self) -> int:
        return self.channels * (self.bank.bands if self.bank else 1)

    def check(self, context: Context) -> None:
        check_range("Channels times bands", self.words, 1, limits.MAX_INPUTS)

    def sizes(self, context: Context) -> dict[str, Any]:
        timing = context.timing
        frames = 1 if timing.frames == 1 and not timing.hop else max(timing.max_frames, 2)
        return {"inputs": self.words, "frames": frames, "continuous": timing.continuous}

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        timing = context.timing
        return {
            "last_channel": self.words - 1,
            "frames": timing.max_frames,
            "length_leads": not timing.frames,
            "kept_frames": max(timing.frames - timing.hop, 0) if timing.hop else 0,
            "skipped_frames": max(timing.hop - timing.frames, 0),
        }

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        capacity, cuts = geometry.capacity, geometry.cuts_samples
        return {
            "last_channel": index_bits(capacity.inputs),  # the last word of a frame
            "frames": geometry.series * capacity.frames.bit_length(),
            "length_leads": int(cuts),
            "kept_frames": cuts * index_bits(capacity.frames),  # shared by successive windows
            "skipped_frames": cuts * limits.MAX_FRAMES.bit_length(),  # between windows
        }


def frames_from(front_end: FrontEnd, readings: Integers) -> Integers:
    """The stages' equations, joined: frames from raw words of shape (readings, channels)."""
    frames = band_energies(front_end.bank, readings) if front_end.bank else readings
    return levelled(front_end.level, frames) if front_end.level else frames


def frames_heard(front_end: FrontEnd, hop: int, readings: Integers) -> Integers:
    """Of `frames_from` whole hops since a restart, those that the liquids hear."""
    frames = frames_from(front_end, readings)
    if not (front_end.bank and front_end.sleep):
        return frames
    loudness = band_energies(front_end.bank, readings).sum(axis=1).reshape(-1, hop)
    return frames[hops_heard(front_end.sleep, loudness, Stillness())[0].repeat(hop)]
