"""Random values for the stages that follow a filter bank, to test every form of them."""

from dataclasses import replace

import numpy as np

from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel.filter_bank import RunningBank
from eigenliquid.model.stages.level import SETTING_BITS, LevelControl
from eigenliquid.model.stages.sleep import LEAST_SHIFT, MOST_SHIFT, Sleep, Stillness, hops_heard


def with_random_front_end(
    rng: np.random.Generator, design: Design, *, halvings: int, levelled: bool, sleeps: bool
) -> Design:
    """A `random_design` with those of these stages that it can have, and at most these halvings."""
    if (bank := design.bank) is None:
        return design
    if steps := min(halvings, bank.bands - 1):
        slower = rng.permutation(bank.bands - 1) < steps
        rates = np.append(slower[::-1].cumsum()[::-1], 0)
        bank = replace(bank, halvings=rates, stride=bank.stride + -bank.stride % 2**steps)
    level, sleep, (first, *later) = None, None, design.liquids
    if levelled:
        release, depth = rng.integers(1, 2**SETTING_BITS, 2).tolist()
        level, scaler = LevelControl(release=release, depth=depth), first.scaler
        centre = np.where(scaler.lag == 0, level.top * 3 // 4, scaler.centre)
        first = replace(first, scaler=replace(scaler, centre=centre))
    if sleeps and design.timing.continuous and not (design.bypass or design.learning):
        sleep = Sleep(patience=design.timing.bins + int(rng.integers(2)), shift=LEAST_SHIFT)
    front_end = replace(design.front_end, bank=bank, level=level, sleep=sleep)
    return replace(design, front_end=front_end, liquids=(first, *later))


def with_light_sleep(design: Design, raw: Samples) -> Design:
    """If it sleeps, then so that a log of windows sends it to sleep and wakes it most often."""
    if not (design.bank and (sleep := design.front_end.sleep)):
        return design
    loudness = RunningBank(design.bank, design.channels).feed(raw.values).sum(axis=1)

    def changes(each: Sleep) -> int:
        heard, _ = hops_heard(each, loudness.reshape(-1, design.timing.hop), Stillness())
        return int(np.diff(heard).sum())

    tried = (replace(sleep, shift=shift) for shift in range(LEAST_SHIFT, MOST_SHIFT + 1))
    return design.replace(sleep=max(tried, key=changes))
