"""The signal's outline, with its clipping and its labels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats
from eigenliquid.model.data.samples.recording import Span
from eigenliquid.scripts.view.canvas import MARGIN, MOST_TEXTS, Canvas, Extents, stretches
from eigenliquid.scripts.view.history import ENVELOPE_BINS, Block, History, extremes, runs_of
from eigenliquid.scripts.view.lanes import COLOURS, GREY, RED, Lane

_FULL_SCALE = formats.signed_range(formats.RAW_BITS)[1]
_QUIET = 1000  # words. Sound is not enlarged beyond this, so that hiss looks like hiss.
_BELOW_LABELS = 0.8
_LEVEL_S, _LEVEL_READINGS = 0.1, 8
_SKETCH_COLUMNS = 120


class SignalLane:
    def __init__(self, history: History, lanes: Sequence[Lane]) -> None:
        self._history, self._lane, self._extents = history, lanes[0], Extents()
        self._colours = {lane.title: lane.colour for lane in lanes if lane.kind == "score"}

    def draw(self, canvas: Canvas, spans: Sequence[Span]) -> None:
        shown = [span for span in spans if canvas.shows(span.start, span.end)]
        for span in shown:
            colour = self._colours.get(span.name, GREY)
            canvas.box(self._lane, span[:2], (1, 0), colour, 0.16)
            if len(shown) <= MOST_TEXTS:
                canvas.text(self._lane, span.start, 1, span.name, colour)
        self._outline(canvas, _BELOW_LABELS if spans else 1 - MARGIN)

    def level(self, time: float) -> dict[str, Any]:
        """Just before a time, in dB of full scale."""
        seconds = max(_LEVEL_S, _LEVEL_READINGS / self._history.signal.rate)
        words = self._history.words(time - seconds, time)
        size = words.std(axis=0).max() if len(words) else 0
        level = round(20 * np.log10(size / _FULL_SCALE)) if size else None
        return {"level": level, "clips": bool(_clips(words).any())}

    def _outline(self, canvas: Canvas, top: float) -> None:
        outlines = []
        for run in runs_of(self._history.between(canvas.start, canvas.end)):
            times, least, greatest = map(
                np.concatenate, zip(*self._pixels(canvas, run), strict=True)
            )
            if len(times):
                outlines.append((np.append(times, times[::-1]), np.vstack([greatest, least[::-1]])))
            for first, last in stretches(_clips(least) | _clips(greatest)):
                for edge in ((1, 1 - MARGIN), (MARGIN, 0)):
                    canvas.box(self._lane, times[[first, last - 1]], edge, RED, 1)
        if not outlines:
            return
        is_sound = self._history.signal.is_sound
        extent = _extent(np.vstack([words for _, words in outlines]), is_sound)
        extent = extent if is_sound else self._extents.of("signal", *extent)
        for times, words in outlines:
            heights = np.interp(words, extent, [MARGIN, top])
            for own, colour in zip(heights.T, COLOURS, strict=False):
                canvas.line("shapes", self._lane, times, own, colour)

    def _pixels(self, canvas: Canvas, blocks: list[Block]) -> Iterator[tuple[Any, Any, Any]]:
        """For each block, their times and their least and greatest words."""
        is_coarse = canvas.pixel > self._history.block_seconds / ENVELOPE_BINS
        for block in blocks:
            envelope = block.envelope if is_coarse else None
            words = self._history.words_of(block) if envelope is None else envelope
            step = (block.end - block.start) / len(words)
            rows, size = canvas.bins(block.start, step, len(words))
            starts = np.arange(0, rows.stop - rows.start, size)
            yield block.start + (rows.start + starts) * step, *extremes(words[rows], starts)


def sketch(readings: Any, *, is_sound: bool) -> str:
    """A take's outline, as SVG."""
    starts = np.arange(0, len(readings), len(readings) // _SKETCH_COLUMNS + 1)
    least, greatest = extremes(readings, starts)
    xs, shapes = np.linspace(0, 1, len(starts)), []
    if readings.size:
        ys = np.interp(np.vstack([greatest, least[::-1]]), _extent(readings, is_sound), [1, 0])
        for own, colour in zip(ys.T, COLOURS, strict=False):
            points = " ".join(
                f"{x:.3f},{y:.3f}" for x, y in zip([*xs, *xs[::-1]], own, strict=True)
            )
            style = f'fill="{colour}" stroke="{colour}" vector-effect="non-scaling-stroke"'
            shapes.append(f'<polygon points="{points}" {style}/>')
    frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1" preserveAspectRatio="none"'
    return f"<svg {frame}>{''.join(shapes)}</svg>"


def _extent(readings: Any, is_sound: bool) -> tuple[float, float]:
    """That of sound goes in octaves, so that it seldom changes."""
    low, high = float(readings.min()), float(readings.max())
    if is_sound:
        low = -(high := 2 ** np.ceil(np.log2(max(high, -low, _QUIET))))
    return (low, high) if high > low else (low - 1, high + 1)


def _clips(words: Any) -> Any:
    return ((words <= -_FULL_SCALE) | (words >= _FULL_SCALE)).any(axis=1)
