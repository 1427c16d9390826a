"""The ways in which readings can become frames, and the timing that each implies."""

from typing import NamedTuple

import numpy as np

from eigenliquid.model.chip import limits
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.level import LevelControl
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.training.levelling import training_frames
from eigenliquid.model.training.plan import Plan

_SPARE_LENGTH = 4  # counters hold series this many times the longest in training


class Framing(NamedTuple):
    """A filter bank or none, with the sizes of its frames. Nothing has been filtered yet."""

    bank: FilterBank | None
    level: LevelControl | None
    stride: int
    words: int
    lengths: Integers  # of the samples, in frames
    timing: Timing

    def front_end(self, encoder: Encoder) -> FrontEnd:
        return FrontEnd(encoder=encoder, bank=self.bank, level=self.level)

    def frames(self, encoder: Encoder, raw: Samples) -> Samples:
        return training_frames(self.front_end(encoder), self.timing.hop, raw)


def framings(raw: Samples, plan: Plan) -> list[Framing]:
    """Those that training chooses among."""
    if plan.hop and np.ptp(raw.lengths):
        raise InputError("With a hop, all windows must have the same length.")
    found = []
    for bank in plan.banks:
        stride, bands = (bank.stride, bank.bands) if bank else (1, 1)
        lengths, words = raw.lengths // stride, bands * raw.values.shape[1]
        timing = _timing(lengths, stride, words, plan, bank is not None)
        level = LevelControl() if bank and plan.levelled else None
        found.append(Framing(bank, level, stride, words, lengths, timing))
    return found


def allowed_lengths(samples: Samples, plan: Plan) -> range:
    """The lengths, in readings, that a model of these samples takes whichever framing it gets."""
    tried = framings(samples, plan)
    ends = [(each.timing.max_frames + 1) * each.stride for each in tried]
    return range(max(each.stride for each in tried), min(ends))


def _timing(lengths: Integers, stride: int, words: int, plan: Plan, banked: bool) -> Timing:
    """All of the timing that does not depend on the candidate."""
    longest = int(lengths.max())
    check_range("The longest series, in frames,", longest, 1, limits.MAX_FRAMES)
    if plan.hop:
        kept = 1 if plan.continuous else longest
        check_range("Window times channels", kept * words, 1, limits.MAX_HISTORY)
        plan.check_frames(longest)
        hop = int(plan.hop) // stride
        bins = longest // hop if plan.continuous else 1
        return Timing(
            steps_per_frame=bins,
            frames=longest,
            max_frames=longest,
            hop=hop,
            bins=bins,
            continuous=plan.continuous,
        )
    if longest == 1 and plan.max_frames in (None, 1) and not banked:
        return Timing(steps_per_frame=1)
    spare = min(_SPARE_LENGTH * longest, limits.MAX_FRAMES)
    if plan.max_frames and plan.max_frames < longest:
        raise InputError(f"A series has {longest:,} frames; max_frames is {plan.max_frames:,}.")
    plan.check_frames(plan.max_frames or spare)
    most = int(plan.max_frames or spare)
    return Timing(steps_per_frame=1, frames=0, max_frames=most, longest_seen=longest)
