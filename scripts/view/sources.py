"""Where a signal comes from: a recording, or the browser's microphone. `board.py` has the third."""

import asyncio
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.samples.input_scale import check_scale
from eigenliquid.model.data.samples.recording import Recording, Span
from eigenliquid.model.data.samples.streams import read_recordings
from eigenliquid.model.data.schema import MAX_RATE, MIN_RATE
from eigenliquid.model.data.sounds.sound import FULL_SCALE
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.evaluation.detection import as_listener
from eigenliquid.model.evaluation.diagnosis import Finding, diagnose
from eigenliquid.model.evaluation.playlist import Cue
from eigenliquid.model.evaluation.timeline import Timeline
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.scripts.view.events import Entry, entries_of, pins_at
from eigenliquid.scripts.view.history import History, Signal, Words
from eigenliquid.scripts.view.picture import Painter
from eigenliquid.scripts.view.recorder import Recorder

FAULTS = InputError, CheckFailed, OSError  # those that the page puts into words
SPEECH_RATE = 16_000  # of the microphone, with no model to say

_UNKNOWN = Signal(1, (), is_sound=False)
_DIAGNOSED_READINGS_S, _DIAGNOSED_SCORES_S = 4, 30


class Source:
    """Its `phase` is waiting, reading, read, live, stopped or failed."""

    def __init__(self, title: str, model: Model | None, changed: Callable[[], None]) -> None:
        self.title, self.model, self._changed = title, model, changed
        self.phase, self.message = "waiting", ""
        self.findings: list[Finding] = []  # what is wrong with the signal
        self.spans: list[Span] = []
        self._labelled: Timeline | None = None
        self._begin(History(_UNKNOWN, None))

    def retune(self, model: Model) -> None:
        self.model = model
        if self.history.design:
            self.history.retune(model.design)
            self._list_events()

    def pins(self) -> list[str]:
        """The lanes whose pins are on now."""
        return []

    def fields(self) -> dict[str, Any]:
        signal = self.history.signal if self.history.blocks else None
        said = {name: getattr(self, name) for name in ("title", "phase", "message", "findings")}
        return said | {"signal": signal, "labelled": bool(self.spans)}

    def close(self) -> None:
        """Leave nothing unsaved or open."""

    def _begin(self, history: History) -> None:
        self.history, self.painter, self.entries = history, Painter(history), list[Entry]()
        self.kept: list[float] = []  # the times of events that were saved as ambient data

    def _list_events(self) -> None:
        self.entries = entries_of(self.history, self._labelled)

    def _enter(self, phase: str, message: str = "") -> None:
        self.phase, self.message = phase, message
        self._changed()

    @contextmanager
    def _faults_shown(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as fault:
            self._enter("failed", str(fault))


class RecordingSource(Source):
    """A file that cannot be read at all is refused at once. `read` then goes through it."""

    def __init__(
        self, path: Path, model: Model, dialect: Dialect | None, changed: Callable[[], None]
    ) -> None:
        super().__init__(path.name, model, changed)
        if path.is_dir():
            raise InputError(f"{path} is a folder. `view` takes one recording, `evaluate` many.")
        self._listener = as_listener(model)
        schema = self._listener.schema
        pieces = read_recordings(path, schema, dialect)
        if (first := next(pieces, None)) is None:
            raise InputError(f"{path} has no readings.")
        self._pieces, self._tape = chain([first], pieces), tempfile.TemporaryFile()  # noqa: SIM115
        signal = Signal(first.rate, tuple(schema.channel_names()), schema.is_sound)
        self._begin(History(signal, model.design, self._tape))
        self.phase = "reading"

    async def read(self) -> None:
        """Block by block, so that the page is served meanwhile."""
        history, timeline = self.history, Timeline(self._listener.design)
        with self._faults_shown():
            for piece in self._pieces:
                self._check_scale(piece)
                timed = [span for span in piece.spans if span.timed]
                timeline.spans[piece.take] += timed
                self.spans += timed
                for part in history.parts(replace(piece, spans=())):
                    timeline.feed(Cue(part), history.hear(part))
                    if len(history.blocks).bit_count() == 1:  # often at first, and then seldom
                        self._list_events()
                        self._changed()
                    await asyncio.sleep(0)
            timeline.finish()
            self._labelled = timeline if self.spans else None
            self.phase = "read"
            self._list_events()
            self._diagnose()
            self._changed()

    def retune(self, model: Model) -> None:
        super().retune(model)
        if self.phase == "read":
            self._diagnose()

    def close(self) -> None:
        self._tape.close()

    def _check_scale(self, piece: Recording) -> None:
        """What `detect` refuses is shown, with the reason."""
        try:
            check_scale(self._listener.design, self._listener.schema, piece.readings, piece.file)
        except InputError as refusal:
            self.message = self.message or str(refusal)

    def _diagnose(self) -> None:
        history = self.history
        loudest = max(history.blocks, key=lambda block: block.reach)
        words, decisions = history.words_of(loudest), history.decisions()
        self.findings = diagnose(
            words, history.signal.rate, self.model, decisions=decisions, title="recording"
        )


class LiveSource(Source):
    """One that takes can be recorded from."""

    recorder: Recorder | None = None

    def __init__(self, title: str, model: Model | None, changed: Callable[[], None]) -> None:
        super().__init__(title, model, changed)
        self._readings = self._diagnosed = 0
        self._continues = False

    @property
    def is_on(self) -> bool:
        return self.phase in ("waiting", "live")

    def pins(self) -> list[str]:
        return pins_at(self.history, self.history.end) if self.is_on else []

    def stop_recording(self) -> None:
        """What there is of the take is saved."""
        recorder, self.recorder = self.recorder, None
        if recorder:
            recorder.cut()

    def close(self) -> None:
        self.stop_recording()

    def _begin(self, history: History) -> None:
        super()._begin(history)
        self._readings = self._diagnosed = 0

    def _hear(self, words: Words, given: tuple[Floats, Decisions] | None = None) -> None:
        """A board's own results may be `given`, with their times."""
        history = self.history
        rate, oldest = history.signal.rate, history.start
        self.phase, self.message = "live", ""
        start, continues = self._readings / rate, self._continues
        piece = Recording(file="", readings=words, rate=rate, start=start, continues=continues)
        self._readings, self._continues = self._readings + len(words), continues or len(words) > 0
        events = history.events
        for part in history.parts(piece):
            history.hear(part, with_results=given is None)
        if given is not None:
            history.add_results(*given)
        if history.events != events or history.start != oldest:
            self._list_events()
        if self.recorder:
            self.recorder.feed(words)
            self.recorder = None if self.recorder.is_done else self.recorder
        self._changed()

    def _break(self) -> None:
        """Readings are missing here."""
        self._continues = False
        if self.recorder:
            self.recorder.cut()

    def _enter(self, phase: str, message: str = "") -> None:
        self._continues, self.findings = False, []
        try:
            self.stop_recording()
        finally:
            super()._enter(phase, message)

    def _diagnose(self, **known: Any) -> None:
        history = self.history
        words = history.words(history.end - _DIAGNOSED_READINGS_S, history.end)
        words = words if history.signal.has_words else words[:0]
        decisions = history.decisions(history.end - _DIAGNOSED_SCORES_S)
        model = self.model if history.design else None
        found = diagnose(words, history.signal.rate, model, decisions=decisions, **known)
        self.findings, self._diagnosed = found, self._readings
        self._changed()


class Microphone(LiveSource):
    """The browser sends floats at its own rate. Not every browser can change that, so this does."""

    def __init__(self, model: Model | None, changed: Callable[[], None]) -> None:
        super().__init__("microphone", model, changed)
        self._rate = int(model.schema.rate or 0) if model else SPEECH_RATE
        self.phase = "stopped"
        self._resampler: Any = None

    def start(self, rate: float) -> None:
        if not MIN_RATE <= rate <= MAX_RATE:
            raise InputError(f"The microphone gives {rate} readings a second.")
        self._enter("waiting")
        self._resampler = soxr.ResampleStream(rate, self._rate, 1)
        self._begin(
            History(Signal(self._rate, ("sound",), True), self.model.design if self.model else None)
        )

    def feed(self, floats: bytes) -> None:
        if not self.is_on:
            return
        with self._faults_shown():
            sound = np.nan_to_num(np.frombuffer(floats, "<f4", len(floats) // 4)).clip(-2, 2)
            words = np.rint(self._resampler.resample_chunk(sound) * FULL_SCALE)
            self._hear(words.clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)[:, None])
            if self._readings >= self._diagnosed + self._rate:
                self._diagnose(title=self.title)

    def stop(self) -> None:
        self._resampler = None  # soxr complains of one that is left at exit
        self._enter("stopped")

    def close(self) -> None:
        self.stop()
