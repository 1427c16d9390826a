"""The bands, the spikes and the embedding, as images. The figure gives their shades colours."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.design import Design
from eigenliquid.scripts.view.canvas import Canvas, Extents
from eigenliquid.scripts.view.history import Block, History
from eigenliquid.scripts.view.lanes import Lane
from eigenliquid.scripts.view.replay import Replay

_LEAST_RANGE = 5 << formats.LOG_FRACTION_BITS  # of the bands' shades, so that hiss stays dark
_BRIGHT = 4  # times a liquid's mean rate of spikes, which shows as white
_LEAST_RATE = 0.01  # spikes a step
_GLOW_FRAMES = 3


class LiquidLanes:
    def __init__(self, history: History, design: Design, lanes: Sequence[Lane]) -> None:
        self._history, self._design, self._extents = history, design, Extents()
        self._lanes = [lane for lane in lanes if lane.kind in ("bands", "spikes", "embedding")]
        self._replay = Replay(history, design)

    def draw(self, canvas: Canvas) -> bool:
        """Whether the span is short enough for that."""
        blocks = self._history.between(canvas.start, canvas.end)
        if len(blocks) > self._replay.most_blocks:
            return False
        for lane in self._lanes:
            self._images(canvas, lane, blocks)
        return True

    def glow(self, time: float) -> dict[str, list[float]]:
        """How much each neuron has just spiked, from 0 to 1."""
        glow, steps = {}, _GLOW_FRAMES * self._design.timing.steps_per_frame
        for block in self._history.between(time - 1e-9, time)[-1:]:
            for lane in (lane for lane in self._lanes if lane.lattice):
                spikes, step = self._rows(lane, block)
                rates = spikes[: round((time - block.start) / step)][-steps:].sum(axis=0) / steps
                glow[lane.key] = (rates / self._bright(lane)).clip(0, 1).round(2).tolist()
        return glow

    def _rows(self, lane: Lane, block: Block) -> tuple[Any, float]:
        """And the seconds that each lasts."""
        frame_s = (block.end - block.start) / block.readings * self._design.stride
        steps = self._design.timing.steps_per_frame if lane.lattice else 1
        return self._replay.rows(block)[lane.key], frame_s / steps

    def _images(self, canvas: Canvas, lane: Lane, blocks: list[Block]) -> None:
        """One for each block. Neurons share a pixel if they must, so that none goes unseen."""
        parts = []
        for block in blocks:
            values, step = self._rows(lane, block)
            rows, size = canvas.bins(block.start, step, len(values))
            if rows.stop > rows.start:
                means = _means(_means(values[rows], size).T, -(-values.shape[1] // lane.height))
                parts.append((block.start + rows.start * step, len(values[rows]) * step, means))
        if not parts:
            return
        shades = self._shades(lane, np.hstack([means for _, _, means in parts]))
        shades = (255 * shades.clip(0, 1)).astype(np.uint8)
        for start, seconds, means in parts:
            own, shades = np.split(shades, [means.shape[1]], axis=1)
            image = {"shape": own.shape, "pixels": base64.b64encode(own.tobytes()).decode()}
            canvas.add(lane.kind, image, start, lane.y(0), seconds + canvas.pixel / 2, lane.height)

    def _shades(self, lane: Lane, values: Floats) -> Floats:
        if lane.kind == "spikes":
            one_spike = values[values > 0].min(initial=1)
            return values / min(self._bright(lane, values.mean()) + one_spike, 1)
        if lane.kind == "bands":
            low = float(np.quantile(values[:, ::4], 0.02))
            return (values - low) / max(
                self._extents.of(lane.key, values.max())[1] - low, _LEAST_RANGE
            )
        shades, awake = np.full(values.shape, 0.5), values.any(axis=0)  # sleep leaves only zeros
        if awake.any():
            departures = values[:, awake] - values[:, awake].mean(axis=1, keepdims=True)
            shades[:, awake] += departures / self._extents.of(lane.key, 1, 6 * departures.std())[1]
        return shades

    def _bright(self, lane: Lane, rate: float = 0) -> float:
        return min(_BRIGHT * self._extents.of(lane.key, _LEAST_RATE, rate)[1], 1)


def _means(values: Any, size: int) -> Floats:
    """Of each so many rows. The last row fills up the last of them."""
    whole = np.pad(values, ((0, -len(values) % size), (0, 0)), "edge")
    return whole.reshape(-1, size, values.shape[1]).sum(axis=1, dtype=np.float32) / size
