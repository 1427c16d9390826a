"""What the C model needs for a filter bank and the stages behind it."""

from typing import Any

from eigenliquid.model.contract.design import Design
from eigenliquid.model.stages.filter_bank import HALF_BAND
from eigenliquid.model.stages.level import PEAK_SHIFT
from eigenliquid.model.stages.sleep import MEAN_SHIFT

_SECTION_STATES = 4


def front_end_state(design: Design) -> list[tuple[str, int, tuple[int, ...]]]:
    """Each array's name, bits and shape."""
    if (bank := design.bank) is None:
        return []
    words = design.frame_words
    arrays = {"readings": (), "resonators": (words, 2, _SECTION_STATES), "energy": (words,)}
    if bank.most_halvings:
        arrays["half_bands"] = design.channels, bank.most_halvings, _SECTION_STATES
    if design.front_end.level:
        arrays["peak"] = ()
    held = []
    if design.front_end.sleep:
        arrays |= dict.fromkeys(("loudness", "usual", "still_hops", "arrived", "heard"), ())
        held = [("held", 16, (design.timing.hop, words))]
    return [*((name, 32, shape) for name, shape in arrays.items()), *held]


def front_end_constants(design: Design) -> dict[str, int]:
    constants = {"BANDS": design.bank.bands} if design.bank else {}
    if level := design.front_end.level:
        constants |= {"PEAK_SHIFT": PEAK_SHIFT, "RELEASE": level.release, "LEVEL_TOP": level.top}
    if sleep := design.front_end.sleep:
        constants |= {
            "PATIENCE": sleep.patience,
            "MEAN_SHIFT": MEAN_SHIFT,
            "NEAR": 1 << sleep.shift,
        }
    return constants


def front_end_tables(design: Design) -> dict[str, Any]:
    if (bank := design.bank) is None:
        return {}
    half_band = {"half_band_terms": HALF_BAND} if bank.most_halvings else {}
    return {"band_terms": bank.terms, "halvings": bank.band_halvings} | half_band
