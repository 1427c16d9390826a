"""The lanes of the plot, in the order in which a signal meets them, and the Bokeh figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from bokeh import palettes
from bokeh.embed import json_item
from bokeh.models import ColumnDataSource, LinearColorMapper, PanTool, Range1d, WheelZoomTool
from bokeh.plotting import figure

from eigenliquid.model.contract.design import Design

# Okabe and Ito's palette, as far as it shows on a dark ground, and two more.
COLOURS = ("#56b4e9", "#e69f00", "#2fc79b", "#e58fc0", "#f0e442", "#b3a1ff", "#c8cfd8")
RED, GREY = "#ff6b5e", "#8a94a3"
_GROUND, _LANE, _GAP, _AXIS = "#161b22", "#0b0e13", 6, 26
_PALETTES = {
    "bands": palettes.Magma256,
    "spikes": palettes.interp_palette((_LANE, "#2a7fb0", "#8fdcff", "#ffffff"), 256),
    "embedding": palettes.interp_palette(("#8fd4ff", "#1f5f8f", _LANE, "#9a6400", "#ffc84d"), 256),
}
# Each kind of mark, with its columns. A `Canvas` fills them.
COLUMNS = {
    **dict.fromkeys(_PALETTES, ("image", "x", "y", "dw", "dh")),
    "boxes": ("left", "right", "top", "bottom", "colour", "alpha"),
    "shapes": ("xs", "ys", "colour"),
    "curves": ("xs", "ys", "colour"),
    "texts": ("x", "y", "text", "colour"),
}


@dataclass(frozen=True, kw_only=True)
class Lane:
    """Its `top` and `height` are in pixels, downwards."""

    kind: str  # signal, bands, spikes, embedding, score or number
    key: str
    title: str
    caption: str = ""
    top: int
    height: int
    colour: str = COLOURS[0]
    task: int = 0
    number: int = 0  # of a score's class
    lattice: tuple[int, int] | None = None

    def y(self, share: Any) -> Any:
        """In the figure, so far up the lane."""
        return (share - 1) * self.height - self.top


def score_key(task: int, number: int) -> str:
    return f"score{task}-{number}"


def lanes_of(design: Design | None) -> list[Lane]:
    lanes: list[Lane] = []

    def add(kind: str, title: str, caption: str, height: int, **more: Any) -> None:
        top = lanes[-1].top + lanes[-1].height + _GAP if lanes else 0
        more = {"key": kind} | more
        lanes.append(Lane(kind=kind, title=title, caption=caption, top=top, height=height, **more))

    add("signal", "Signal", "", 84 if design else 220)
    if design is None:
        return lanes
    if design.bank:
        add("bands", "Bands", f"{design.bank.bands}, from low to high", 64)
    for at, layer in enumerate(design.liquids):
        title, height = (f"Liquid {at + 1}", 64) if design.stacked else ("Liquid", 128)
        lattice = layer.network.rows, layer.network.columns
        caption = f"{layer.network.neurons:,} neurons' spikes"
        add("spikes", title, caption, height, key=f"liquid{at}", lattice=lattice)
    if design.shares_basis:
        add("embedding", "Embedding", f"{design.basis_rows} dimensions", 64)
    colours = cycle(COLOURS[1:] + COLOURS[:1])
    for at, task in enumerate(design.tasks):
        if task.scale:
            add("number", task.label, "", 64, key=f"number{at}", task=at, colour=next(colours))
            continue
        raising = [k for k in range(len(task.classes)) if k not in task.event_rule.background]
        votes = task.event_rule.votes
        caption = f"{task.label}: " * (len(design.tasks) > 1)
        caption += f"needs {votes} result{'s' * (votes > 1)} over the line"
        for k in raising:
            place = {"key": score_key(at, k), "task": at, "number": k, "colour": next(colours)}
            add(
                "score",
                task.classes[k],
                caption,
                int(np.clip(260 // len(raising), 48, 88)),
                **place,
            )
    return lanes


def thresholds_of(design: Design | None, lanes: Sequence[Lane]) -> dict[str, int]:
    """By the key of their lane."""
    tasks = design.tasks if design else ()
    by_task = [task.event_rule.by_class(len(task.classes)).threshold for task in tasks]
    return {
        each.key: int(by_task[each.task][each.number]) for each in lanes if each.kind == "score"
    }


def figure_of(lanes: list[Lane]) -> Any:
    """One empty plot for all lanes, as BokehJS embeds it. It holds none of the user's text."""
    height = lanes[-1].top + lanes[-1].height
    zoom = WheelZoomTool(dimensions="width", modifiers={"ctrl": True}, zoom_on_axis=False)
    plot: Any = figure()
    plot.update(
        x_range=Range1d(start=0, end=10, name="time"),
        y_range=Range1d(start=-height, end=0),
        frame_height=height,
        sizing_mode="stretch_width",
        height=height + _AXIS,
        tools=[PanTool(dimensions="width"), zoom],
        toolbar_location=None,
        min_border=0,
        background_fill_color=_GROUND,
        border_fill_color=_GROUND,
        outline_line_color=None,
    )
    plot.toolbar.active_scroll = zoom
    plot.yaxis.visible = plot.grid.visible = False
    plot.xaxis.update(
        major_label_text_color=GREY,
        major_tick_line_color=GREY,
        minor_tick_line_color=None,
        axis_line_color=None,
        major_tick_in=0,
    )
    plot.xaxis.formatter.use_scientific = False
    tops, bottoms = ([lane.y(share) for lane in lanes] for share in (1, 0))
    plot.quad(-1e7, 1e8, tops, bottoms, fill_color=_LANE, line_color=None)
    marks = {
        name: {"source": ColumnDataSource({column: [] for column in columns}, name=name)}
        for name, columns in COLUMNS.items()
    }
    for name, palette in _PALETTES.items():
        shades = LinearColorMapper(palette=palette, low=0, high=255)
        plot.image(color_mapper=shades, **marks[name])
    plot.quad(fill_color="colour", fill_alpha="alpha", line_color=None, **marks["boxes"])
    plot.patches(color="colour", line_width=1, **marks["shapes"])
    plot.multi_line(line_color="colour", line_width=1.5, **marks["curves"])
    style = {"text_font_size": "11px", "text_baseline": "top", "x_offset": 4, "y_offset": 3}
    plot.text(text_color="colour", **style, **marks["texts"])
    return json_item(plot)
