"""A recording through the model and its event rule, as the chip would hear it.

`detect`, `evaluate` and anything live all go through `Listener`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Decisions, Samples
from eigenliquid.model.data import demo
from eigenliquid.model.data.notices import log
from eigenliquid.model.data.options import Dialect
from eigenliquid.model.data.samples.input_scale import check_scale
from eigenliquid.model.data.samples.recording import Recording
from eigenliquid.model.data.samples.streams import read_recordings
from eigenliquid.model.data.schema import Schema
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.evaluation.decisions import Decide
from eigenliquid.model.kernel import golden
from eigenliquid.model.kernel.events import EventStream, TaskEvents
from eigenliquid.model.support.errors import InputError


class Results(NamedTuple):
    """Those of the windows that one piece of a recording completes."""

    words: NDArray[np.int16]  # the piece, as the core took it
    times: Floats  # when each window ended, on the recording's clock
    decisions: Decisions
    tasks: list[TaskEvents]


class Listener:
    """A design with a hop, fed pieces of recordings. Like the chip, it restarts at each break.

    With `decide`, a board gives the results. That restarts at each call, so it needs whole runs.
    """

    def __init__(self, design: Design, decide: Decide | None = None) -> None:
        self._design, self._decide = design, decide
        self._window, self._hop = window_and_hop(design)
        self.stream = golden.Stream(design)
        self._restart()

    def feed(self, piece: Recording) -> Results:
        if not piece.continues:
            self._restart()
        words = self._design.encoder.encode(piece.readings)
        if self._decide is None:
            decisions = self.stream.feed(words)
        else:
            windows = replace(Samples.of_log(words, self._window, self._hop), is_encoded=True)
            decisions = self._decide(self._design, windows)
        ends = self._wanted + self._hop * np.arange(len(decisions))
        self._wanted += self._hop * len(decisions) - len(piece)
        return Results(words, piece.time_after(ends - 1), decisions, self._events.feed(decisions))

    def _restart(self) -> None:
        self.stream.restart()
        self._events = EventStream(self._design)
        self._wanted = self._window  # readings until the next result


def window_and_hop(design: Design) -> tuple[int, int]:
    """In readings."""
    return design.timing.frames * design.stride, design.timing.hop * design.stride


def as_listener(model: Model) -> Model:
    """The model with a schema that reads a recording as one stream, whatever it was trained on."""
    design, schema = model.design, model.schema
    if not design.timing.hop:
        raise InputError(
            "This model takes whole samples, and not a stream. Train one that listens with "
            "--background or --sensor, or cut a log with --window."
        )
    if not (schema.is_sound or schema.with_role("feature")):
        schema = replace(Schema.plain(design), rate=schema.rate)
    window, hop = window_and_hop(design)
    schema = replace(schema, kind="audio" if schema.is_sound else "log", window=window, hop=hop)
    return Model(design, schema, model.vectors, model.conventions)


def at_scale(model: Model, pieces: Iterable[Recording]) -> Iterator[Recording]:
    """The pieces, up to one that is refused for being in other units than the training data."""
    for piece in pieces:
        check_scale(model.design, model.schema, piece.readings, piece.file)
        yield piece


def detect(
    model: Model, recording: str | Path, dialect: Dialect | None = None
) -> Iterator[Results]:
    """The results of one recording, in order."""
    if Path(recording).is_dir() or (recording == demo.NAME and not Path(recording).exists()):
        raise InputError(f"{recording} is a folder. `detect` takes one recording, `evaluate` many.")
    model = as_listener(model)
    if not (model.schema.rate or (dialect and dialect.rate)):
        log.warning("The model has no sample rate, so times count readings. Give --rate.")
    pieces = at_scale(model, read_recordings(recording, model.schema, dialect))
    return map(Listener(model.design).feed, pieces)
