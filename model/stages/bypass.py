"""The bypass: an anomaly score's view of the inputs themselves, past the liquid.

The liquid's codes saturate at three deviations, and its spike counts blur them. So the score also
weighs the sum of each input over the sample, from codes with four times the range. A sum can hide
one wild reading, and an input that never varied has no scale, so each channel has limits too.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Integers, check_array, saturate
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.chip.geometry import Geometry, index_bits
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.chip.memories import Bits, MemoryShape, bits_of, in_passes, learned
from eigenliquid.model.stages.base import Context, Stage
from eigenliquid.model.stages.scaler import Scaler


@dataclass(frozen=True, eq=False, kw_only=True)
class Bypass(Stage):
    """More residuals for each prototype. It takes the scaler's first inputs, which have no lag."""

    weights: Integers  # (residuals, inputs): as many of each, up to limits.MAX_BYPASS_RESIDUALS
    bias: Integers  # (prototypes, residuals)
    limits: Integers  # (channels, 2): the least and the greatest normal reading, as raw words
    shift: int  # of each of its residuals, and
    liquid_shift: int  # of each of the liquid's: these two set the shares in the distance
    step: int = 0  # by which a lesson moves a prototype in each of its directions

    title = "bypass"

    @property
    def inputs(self) -> int:
        return self.weights.shape[-1]

    def check(self, context: Context) -> None:
        check_range("The number of bypassed inputs", self.inputs, 1, context.unlagged)
        rows, bound = min(self.inputs, limits.MAX_BYPASS_RESIDUALS), formats.BYPASS_BOUND
        weight, word = signed_range(formats.BYPASS_WEIGHT_BITS), signed_range(formats.RAW_BITS)
        check_array("Bypass weights", self.weights, (rows, self.inputs), *weight)
        heaviest = int(abs(self.weights.astype(np.int64)).sum(axis=1).max())
        check_range("A residual's bypass weights", heaviest, 0, formats.BYPASS_WEIGHT_SUM)
        check_array("Bypass prototypes", self.bias, (len(self.bias), rows), -bound, bound)
        check_array("The limits of the readings", self.limits, (context.channels, 2), *word)
        widest = 2**formats.RESIDUAL_SHIFT_BITS - 1
        check_range("The bypass's shift", self.shift, formats.LEAST_BYPASS_SHIFT, widest)
        check_range("The liquid's shift", self.liquid_shift, 0, widest)
        check_range("The bypass's step", self.step, 0, 2**formats.PROTOTYPE_STEP_BITS - 1)

    def sizes(self, context: Context) -> dict[str, Any]:
        return {"bypassed": self.inputs}

    def contents(self, context: Context, geometry: Geometry) -> dict[str, Bits]:
        weights = bits_of(self.weights, formats.BYPASS_WEIGHT_BITS)
        serial = np.hstack([weights, bits_of(self.bias.T, geometry.bias_bits)])
        return {
            "readout": in_passes(geometry, serial),
            "limits": bits_of(self.limits.ravel(), formats.RAW_BITS),
        }

    def settings(self, context: Context, geometry: Geometry) -> dict[str, int]:
        return {
            "bypasses": True,
            "last_bypassed": self.inputs - 1,
            "last_bypass_residual": len(self.weights) - 1,
            "last_limited": context.channels - 1,
            "bypass_shift": self.shift,
            "liquid_shift": self.liquid_shift,
            "bypass_step": self.step,
        }

    @staticmethod
    def memories(geometry: Geometry) -> dict[str, MemoryShape]:
        if not (inputs := geometry.capacity.bypassed):
            return {}
        return {
            "limits": learned(formats.RAW_BITS, 2 << index_bits(geometry.capacity.inputs)),
            "sums": MemoryShape(geometry.sum_bits, geometry.sum_slots << index_bits(inputs)),
        }

    @staticmethod
    def setting_widths(geometry: Geometry) -> dict[str, int]:
        if not (capacity := geometry.capacity).bypassed:
            return {}
        return {
            "bypasses": 1,
            "last_bypassed": index_bits(capacity.bypassed),
            "last_bypass_residual": index_bits(geometry.bypass_residuals),
            "last_limited": index_bits(capacity.inputs),
            "bypass_shift": formats.RESIDUAL_SHIFT_BITS,
            "liquid_shift": formats.RESIDUAL_SHIFT_BITS,
            "bypass_step": capacity.learns * formats.PROTOTYPE_STEP_BITS,
        }


def wide_codes(scaler: Scaler, frames: Integers, inputs: slice) -> Integers:
    """Of inputs that have no lag: (frames, inputs), signed."""
    value = frames[:, scaler.channel[inputs]].astype(np.int64) - scaler.centre[inputs]
    scaled = saturate(value, formats.RAW_BITS) * scaler.scale[inputs] >> formats.SCALE_SHIFT
    return saturate(scaled, formats.BYPASS_CODE_BITS)


def strays(bypass: Bypass, readings: Integers) -> Any:
    """Whether each of (readings, channels) has a word beyond its limits."""
    low, high = bypass.limits.T
    return ((readings < low) | (readings > high)).any(axis=1)


def bypass_states(bypass: Bypass, scaler: Scaler, readings: Integers, frames: Integers) -> Integers:
    """Each input's sum over a sample's frames, and then 1 if any of their readings strays."""
    sums = wide_codes(scaler, frames, slice(bypass.inputs)).sum(axis=0)
    return np.append(sums, strays(bypass, readings).any())
