"""Draws the pictures of the walkthroughs and the README into docs/images.

python docs/tools/pictures.py gestures
python docs/tools/pictures.py view MODEL TAKE...

The README's takes are the first test takes of computer, snowboy and jarvis in Picovoice's wake-word
benchmark.
"""

import contextlib
import io
import itertools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import soundfile
from browser import chromium, viewing
from examples import follow
from PIL import Image
from vcd.reader import TokenKind, tokenize

from eigenliquid.model import load_model
from eigenliquid.model.data.sounds import sound
from eigenliquid.model.pages.plots import COLOURS

DOCS = Path(__file__).resolve().parents[1]
IMAGES = DOCS / "images"
_STYLE = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
_ON_THE_SECOND_EVENT = """async () => {
    const {state, update} = await import("./link.js");
    update({cursor: state.entries[1].time + 0.001});
}"""


@click.group()
def main() -> None:
    """Draw the pictures of one page."""


@contextlib.contextmanager
def _after(walkthrough: str) -> Iterator[None]:
    """In a folder where the walkthrough has just been followed."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print(follow(DOCS / "walkthroughs" / f"{walkthrough}.md")[0])
        yield


@main.command()
def study() -> None:
    with _after("study"):
        for path in Path().glob("*.png"):
            shutil.copy(path, IMAGES / f"study-{path.name}")


@main.command()
def gestures() -> None:
    with _after("gestures"):
        draw_takes()
        photograph(Path("gestures.npz"), Path("demo/session.csv"), "gestures-view.png")


@main.command()
def own_design() -> None:
    with _after("own-design"):
        draw_waves()
    draw_blocks()


@plt.rc_context(_STYLE)
def draw_takes() -> None:
    figure, axes = plt.subplots(1, 4, figsize=(9, 2), sharey=True, layout="constrained")
    for ax, path in zip(axes, sorted(Path("demo/train").glob("*/0001.csv")), strict=True):
        _acceleration(ax, path)
        ax.set(title=path.parent.name, xlabel="Time (s)")
    axes[0].set_ylabel("Acceleration (g)")
    figure.legend(axes[0].lines, ["ax", "ay", "az"], loc="outside right center", frameon=False)
    figure.savefig(IMAGES / "gestures-takes.png")


def _acceleration(ax: plt.Axes, path: Path) -> None:
    words = pd.read_csv(path, index_col="time_s")
    for channel, colour in zip(("ax", "ay", "az"), COLOURS, strict=False):
        ax.plot(words[channel] / 2048, color=colour, linewidth=1)


@plt.rc_context(_STYLE)
def draw_blocks() -> None:
    figure, ax = plt.subplots(figsize=(9, 1.7), layout="constrained")
    ax.set(xlim=(0, 90), ylim=(0, 16))
    ax.set_axis_off()
    ax.add_patch(plt.Rectangle((11, 0.5), 68, 15, facecolor="#f4f4f4", edgecolor="#555555"))
    ax.text(12, 13, "sorter.v", weight="bold")
    boxes = {14: "Shift\nregister", 39: "iris_axis.v\niris_core.v\n*.memh", 64: "Keep\nword 3"}
    for left, text in boxes.items():
        fill = "#e3f0f8" if "iris" in text else "white"
        ax.add_patch(plt.Rectangle((left, 2), 12, 9, facecolor=fill, edgecolor="#555555"))
        ax.text(left + 6, 6.5, text, ha="center", va="center")
    arrows = (
        (1, 14, "flower,\nstart"),
        (26, 39, "s_axis:\n4 words"),
        (51, 64, "m_axis:\n6 words"),
        (76, 89, "species,\ndone"),
    )
    for tail, head, text in arrows:
        ax.annotate("", (head, 5), (tail, 5), arrowprops={"arrowstyle": "-|>", "color": "black"})
        ax.text(np.clip((tail + head) / 2 - 45, -39, 39) * 1.04 + 45, 6, text, ha="center")
    figure.savefig(IMAGES / "own-design-blocks.png")


@plt.rc_context(_STYLE)
def draw_waves() -> None:
    """The first flower of the bench."""
    changes = _changes(Path("sorter.vcd"))
    rises = {name: next(t for t, value in changes[name] if value) for name in ("start", "valid")}
    done = next(t for t, value in changes["done"] if value)
    spans = (rises["start"] - 3, rises["start"] + 25), (rises["valid"] - 3, done + 5)
    names = ("start", "sending", "ready", "valid", "result", "last", "species", "done")
    figure, axes = plt.subplots(
        1, 2, figsize=(9, 3), sharey=True, width_ratios=(1, 2), layout="constrained"
    )
    for ax, (first, last) in zip(axes, spans, strict=True):
        times = np.arange(first, last + 1)
        seen = {
            name: np.array([[v for t, v in changes[name] if t <= now][-1] for now in times])
            for name in names
        }
        for row, name in enumerate(names):
            if name in ("result", "species"):
                shown = seen["valid"] if name == "result" else np.ones(len(times))
                _bus(ax, times / 2, np.where(shown, seen[name], np.nan), -row)
            else:
                ax.step(times / 2, 0.6 * seen[name] - row, where="post", color=COLOURS[0])
        ax.set(xlim=(first / 2, last / 2), xlabel="Clock")
        ax.locator_params("x", integer=True, nbins=6)
    axes[0].set_yticks(0.3 - np.arange(len(names)), names)
    figure.savefig(IMAGES / "own-design-waves.png")


def _bus(ax: plt.Axes, times: np.ndarray, values: np.ndarray, level: float) -> None:
    edges = [0, *(np.flatnonzero(np.diff(np.nan_to_num(values, nan=0.5))) + 1), len(values) - 1]
    for start, end in itertools.pairwise(edges):
        if not np.isnan(value := values[start]):
            box = (times[start], level), times[end] - times[start], 0.6
            ax.add_patch(plt.Rectangle(*box, facecolor="#cfe5f3", edgecolor="white", lw=2))
            middle = (times[start] + times[end]) / 2
            ax.text(middle, level + 0.27, f"{value:.0f}", ha="center", va="center", size=8)


def _changes(path: Path) -> dict[str, list[tuple[int, int]]]:
    """Each signal's times in half clocks, and values as 32 signed bits. Unknown is 0."""
    names, changes, now = {}, {}, 0
    with path.open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.VAR:
                names[token.data.id_code] = changes.setdefault(token.data.reference, [])
            elif token.kind is TokenKind.CHANGE_TIME:
                now = token.data
            elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR):
                value = int(text) if (text := str(token.data.value)).isdecimal() else 0
                names[token.data.id_code].append((now, (value + 2**31) % 2**32 - 2**31))
    half = changes["clk"][1][0]
    return {name: [(t // half, value) for t, value in own] for name, own in changes.items()}


@main.command()
@click.argument("model", type=Path)
@click.argument("takes", nargs=-1, required=True, type=Path)
def view(model: Path, takes: tuple[Path, ...]) -> None:
    """The page, on TAKES end to end. Each is labelled with the name of its folder."""
    rate = int(load_model(model).schema.rate)
    sounds = [np.concatenate([*sound.words(take, rate)]) for take in takes]
    ends = np.cumsum([0, *map(len, sounds)]) / rate
    spans = zip(ends, ends[1:], takes, strict=False)
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "words.wav")
        soundfile.write(recording, np.concatenate(sounds), rate)
        labels = (f"{start}\t{end}\t{take.parent.name}\n" for start, end, take in spans)
        recording.with_suffix(".txt").write_text("".join(labels))
        photograph(model, recording, "view.png")


def photograph(model: Path, recording: Path, name: str) -> None:
    """The page with all of a recording in view, and the cursor on its second event."""
    with viewing(model, recording) as (address, _), chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 500})
        page.goto(address)
        page.get_by_text(f"{recording.name}, ").wait_for()
        page.click("#zoom-all")
        page.evaluate(_ON_THE_SECOND_EVENT)
        height = page.evaluate("() => document.body.offsetHeight")
        page.set_viewport_size({"width": 1200, "height": height})
        page.wait_for_timeout(3000)
        picture = Image.open(io.BytesIO(page.screenshot()))
    picture.convert("RGB").quantize(dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)


if __name__ == "__main__":
    main()
