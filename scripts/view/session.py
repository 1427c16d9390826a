"""`Session`: what the page shows, and what it can ask for."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import numpy as np

from eigenliquid.model.contract.class_folders import AMBIENT
from eigenliquid.model.data.options import WORDS, Dialect
from eigenliquid.model.data.samples.recording import Recording
from eigenliquid.model.estimators.model_file import Model, load_model
from eigenliquid.model.evaluation.detection import as_listener, window_and_hop
from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.reports import as_json
from eigenliquid.model.workflows.calibration import calibrate
from eigenliquid.scripts.view.board import Board
from eigenliquid.scripts.view.canvas import Canvas
from eigenliquid.scripts.view.events import ambient_around
from eigenliquid.scripts.view.history import History, Signal, Words
from eigenliquid.scripts.view.lanes import COLOURS, lanes_of, thresholds_of
from eigenliquid.scripts.view.picture import Painter
from eigenliquid.scripts.view.recorder import Recorder
from eigenliquid.scripts.view.score_lanes import HIGHEST, ZERO
from eigenliquid.scripts.view.sources import LiveSource, Microphone, RecordingSource, Source
from eigenliquid.scripts.view.takes import Folder

_MOST_PIXELS = 4000


class Session:
    """All open pages show the same. `on_news` gets those parts of the `state` that change."""

    CALLS = frozenset(
        {
            *("show", "picture", "moment", "set_threshold", "reset", "save_model", "load_board"),
            *("record", "stop_recording", "keep", "takes", "relabel", "delete", "restore"),
        }
    )

    def __init__(
        self,
        folder: Path,
        model_path: Path | None = None,
        recording: Path | None = None,
        *,
        port: str | None = None,
        baud: int | None = None,
        dialect: Dialect | None = None,
    ) -> None:
        self.folder, self._model_path = Folder(folder), model_path
        self.model = self._original = model = load_model(model_path) if model_path else None
        design = as_listener(model).design if model else None
        self.lanes = lanes_of(design)
        self.on_news: Callable[[dict[str, Any]], None] = lambda _: None
        self._told: dict[str, Any] = {}
        self._thresholds_at_first = self._saved = self._thresholds = thresholds_of(
            design, self.lanes
        )
        self._takes: dict[str, Any] = {"classes": self.folder.classes()}

        self.sources: dict[str, Source] = {}
        self.jobs: list[Callable[[], Awaitable[None]]] = []  # to run while the page is served
        if model and recording:
            self.sources["recording"] = read = RecordingSource(recording, model, dialect, self.tell)
            self.jobs.append(read.read)
        self.board = Board(port, baud, model, self.tell) if port else None
        if self.board:
            self.sources["board"] = self.board
            self.jobs.append(self.board.follow)
        self.microphone = (
            None if model and not model.schema.is_sound else Microphone(model, self.tell)
        )
        if self.microphone:
            self.sources["microphone"] = self.microphone
        self._shown = next(iter(self.sources), "")
        if model:
            _warm_up(model)

    @property
    def source(self) -> Source:
        if not self._shown:
            raise InputError("There is no signal. Give `view` a recording, or a board's --port.")
        return self.sources[self._shown]

    def layout(self) -> dict[str, Any]:
        """What never changes."""
        folder = self.folder.path
        train = "eigenliquid", "train", str(folder)
        return {
            "model": self._model_path and self._model_path.name,
            "folder": folder,
            "ambient": AMBIENT,
            "train": shlex.join([*train, "--ambient", str(folder / AMBIENT), "-o", "model.npz"]),
            "lanes": self.lanes,
            "thresholds": self._thresholds_at_first,
            "colours": COLOURS,
            "scale": {"zero": ZERO, "highest": HIGHEST},
        }

    def state(self) -> dict[str, Any]:
        source = self.sources.get(self._shown)
        recorder = source.recorder if isinstance(source, LiveSource) else None
        return {
            "sources": {"names": list(self.sources), "shown": self._shown},
            "source": source and source.fields(),
            "pins": source.pins() if source else [],
            "entries": source.entries if source else [],
            "kept": list(source.kept) if source else [],
            "thresholds": self._thresholds,
            "saved": self._saved,
            "recorder": recorder and recorder.fields(),
            "takes": self._takes,
        }

    def tell(self) -> None:
        state = self.state()
        news = {key: value for key, value in state.items() if value != self._told.get(key, ...)}
        self._told = state
        if news:
            self.on_news(as_json(news))

    def close(self) -> None:
        for source in self.sources.values():
            source.close()

    # What a page may call. `tell` follows each.

    def show(self, name: str) -> None:
        if name in self.sources and name != self._shown:
            self.stop_recording()
            self._shown = name

    def picture(self, start: float | None, seconds: float, pixels: int) -> dict[str, Any]:
        """With no `start`, the latest."""
        source = self.source
        if start is None:
            start = max(source.history.end - seconds, source.history.start)
        canvas = Canvas(start, start + seconds, min(max(pixels, 1), _MOST_PIXELS))
        return source.painter.picture(canvas, source.spans, source.entries)

    def moment(self, time: float) -> dict[str, Any]:
        return self.source.painter.moment(time)

    def set_threshold(self, lane: str, value: float) -> None:
        own = next((each for each in self.lanes if each.key == lane), None)
        if not (own and own.kind == "score" and self.model):
            raise InputError(f"There is no score {lane!r}.")
        name = f"{self.model.design.tasks[own.task].label}:{own.title}"
        self._retune(calibrate(self.model, thresholds={name: value}).model)

    def reset(self) -> None:
        if self._original:
            self._retune(self._original)

    def save_model(self) -> str:
        if not (self.model and self._model_path):
            raise InputError("There is no model to save.")
        path = self.folder.save_model(self.model, self._model_path.stem)
        self._saved = self._thresholds
        return str(path)

    async def load_board(self) -> None:
        if not (self.model and self.board):
            raise InputError("That needs a model, and a board's --port.")
        await asyncio.shield(self.board.load(self.model))

    def record(self, name: str, takes: int, seconds: float, countdown: float) -> None:
        source = self.source
        if not (isinstance(source, LiveSource) and source.is_on and source.history.signal.channels):
            raise InputError("Takes are recorded from the microphone or a board. Start one first.")
        self.folder.check(name)
        signal = _with_words(source)

        def save(words: Words) -> None:
            is_short = len(words) < round(seconds * signal.rate)
            self._note(self.folder.save(name, words, signal), recorded=name, is_short=is_short)

        series: dict[str, Any] = {"takes": takes, "seconds": seconds, "countdown": countdown}
        recorder = Recorder(name, save, signal.rate, **series)
        source.stop_recording()
        source.recorder = recorder

    def stop_recording(self) -> None:
        if isinstance(source := self.sources.get(self._shown), LiveSource):
            source.stop_recording()

    def keep(self, lane: str, time: float) -> str:
        """Save what raised an event as ambient data."""
        source = self.source
        event = next((each for each in source.entries if each[:2] == (time, lane)), None)
        if not (event and self.model):
            raise InputError("That event is no longer there.")
        words = ambient_around(source.history, event, source.entries, source.spans)
        schema = as_listener(self.model).schema
        signal = _with_words(source)._replace(channels=tuple(schema.channel_names()))
        readings = words if signal.is_sound else _as_trained(self.model, words)
        path = self.folder.save(AMBIENT, readings, signal)
        source.kept.append(time)
        return self._note(path)

    def takes(self, name: str) -> dict[str, float]:
        return self.folder.takes(name)

    def relabel(self, name: str, file: str, to: str) -> str:
        return self._note(self.folder.relabel(name, file, to))

    def delete(self, name: str, file: str) -> str:
        """Gives the file to `restore`."""
        return Path(self._note(self.folder.delete(name, file))).name

    def restore(self, name: str, file: str) -> str:
        return self._note(self.folder.restore(name, file))

    def _note(self, path: Path, **facts: Any) -> str:
        """That a file was made or moved."""
        self._takes = {"classes": self.folder.classes(), "last": path} | facts
        return str(path)

    def _retune(self, model: Model) -> None:
        self.model, self._thresholds = model, thresholds_of(model.design, self.lanes)
        for source in self.sources.values():
            source.retune(model)


def _with_words(source: Source) -> Signal:
    if not source.history.signal.has_words:
        raise InputError("This board's line is too slow for its readings, so none can be saved.")
    return source.history.signal


def _as_trained(model: Model, words: Words) -> Any:
    """In the units of the training data, so that they are read back as the same words."""
    encoder, schema = model.design.encoder, model.schema
    values = encoder.origin + encoder.step * words
    if set(schema.units) - {WORDS}:
        values = values / schema.words_per_unit
    return values.astype(int) if (values % 1 == 0).all() else values


def _warm_up(model: Model) -> None:
    """Load or compile the kernels now. Later, that would hold up a live signal."""
    design = model.design
    history = History(Signal(1, ("",) * design.channels, False), design)
    silence = np.zeros((window_and_hop(design)[0], design.channels), np.int16)
    for part in history.parts(Recording(file="", readings=silence, rate=1)):
        history.hear(part)
    Painter(history).moment(history.end)
