"""`Board`: a standalone bitstream or a recorder as a source, followed through unplugging."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from eigenliquid.boards.driver.connection import BoardInfo, Connection
from eigenliquid.boards.driver.watching import Excerpt
from eigenliquid.model.chip.arrays import Floats
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.outputs import Output
from eigenliquid.model.contract.samples import Decisions
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.evaluation.detection import window_and_hop
from eigenliquid.model.support.errors import InputError
from eigenliquid.scripts.view.history import History, Signal
from eigenliquid.scripts.view.lanes import score_key
from eigenliquid.scripts.view.sources import LiveSource

_RETRY_S = _DIAGNOSED_S = 1
_RATE_TOLERANCE = 0.01


class Board(LiveSource):
    """Scores and pins are the board's own while it holds this model, at any thresholds."""

    def __init__(
        self, port: str, baud: int | None, model: Model | None, changed: Callable[[], None]
    ) -> None:
        super().__init__(port, model, changed)
        self._connection, self._thread = Connection(port, baud=baud), ThreadPoolExecutor(1)
        self._turn, self._is_wanted = asyncio.Lock(), False  # of the connection, by `load`
        self._info: BoardInfo | None = None
        self._keys = {_key(model.design)} if model else set()  # of the model, at any thresholds
        self._key = model and _key(model.design)
        self._outputs: tuple[Output, ...] = ()
        self._levels: list[tuple[Output, bool]] = []
        self._due: int | None = None  # the count of readings at the next result
        self._seconds = self._counted = 0.0  # since the last diagnosis

    async def follow(self) -> None:
        """Without end."""
        while True:
            async with self._turn:
                with self._faults_shown():
                    await self._watch()
            await asyncio.sleep(_RETRY_S * (self.phase == "failed"))

    async def load(self, model: Model) -> None:
        self._is_wanted = True
        async with self._turn:
            self._is_wanted = False
            self._enter("waiting", "Loading the model onto the board.")
            self._keys.add(_key(model.design))
            facts: dict[str, Any] = {
                "rate": model.schema.rate,
                "scales": model.schema.sensor_scales,
            }
            await self._call(partial(self._connection.load, model.design, model.vectors, **facts))

    def retune(self, model: Model) -> None:
        super().retune(model)
        self._key = _key(model.design)

    def pins(self) -> list[str]:
        if not (self.model and self._gives_results and self.phase == "live"):
            return super().pins()
        lit = []
        for at, task in enumerate(self.model.design.tasks):
            own = [
                (o, on) for o, on in self._levels if o.task == at and o.kind in ("class", "code")
            ]
            shown = (k for k in range(len(task.classes)) if all(o.shows(k) == on for o, on in own))
            lit += [score_key(at, k) for k in shown if any(on for _, on in own)]
        return lit

    def fields(self) -> dict[str, Any]:
        listener = self._info and self._info.listener
        can_load = bool(self.model and listener and not listener.is_recorder)
        return super().fields() | {
            "can_load": can_load,
            "has_other_thresholds": self._held in self._keys and self._held != self._key,
            "note": self._note(),
        }

    def close(self) -> None:
        super().close()
        if self.phase != "live":
            self._connection.close()  # or the program would wait for a board that is not there
        self._thread.submit(self._connection.close)
        self._thread.shutdown(wait=False)

    @property
    def _held(self) -> str | None:
        return self._info.model if self._info else None

    @property
    def _gives_results(self) -> bool:
        return self._held in self._keys

    def _note(self) -> str:
        if not (self.model and self._info and self._info.listener and self.phase == "live"):
            return ""
        if not self.history.signal.has_words:
            return "The board's line is too slow for its readings, so only its scores are shown."
        if self._info.listener.is_recorder:
            return "The board only records, so the scores and pins are worked out on this computer."
        if not self._gives_results:
            return (
                "The board holds another model, so the scores and pins are worked out on this "
                "computer. Load this model onto the board to see its own."
            )
        return ""

    async def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    async def _watch(self) -> None:
        """Until the connection fails, or is wanted."""
        info = await self._call(self._connection.info)
        stream = self._connection.watch(afresh=True)  # so that the spikes are the chip's
        try:
            excerpt = await self._call(next, stream)
            self._meet(info)
            while not self._is_wanted:
                self._take(excerpt)
                excerpt = await self._call(next, stream)
        finally:
            self._thread.submit(stream.close)

    def _meet(self, info: BoardInfo) -> None:
        listener = info.listener
        assert listener  # or there would be no stream
        signal = Signal(
            listener.rate, listener.channel_names, listener.is_sound, listener.has_readings
        )
        self._info, self.title, self._due = info, listener.title, None
        self._outputs = listener.outputs
        if model := self.model:
            rate, channels = model.schema.rate or signal.rate, model.design.channels
            if abs(rate / signal.rate - 1) > _RATE_TOLERANCE or channels != len(signal.channels):
                raise InputError(
                    f"The board's {listener.title} gives {len(signal.channels)} channels at "
                    f"{signal.rate:,g} Hz, and the model takes {channels} at {rate:,g} Hz. Build "
                    "the bitstream for this model."
                )
        if not (signal.has_words or self._gives_results):
            raise InputError(
                "The board's line is too slow for its readings, and it does not hold this model. "
                "Load that onto it, or build with a higher --baud."
            )
        if self.history.signal != signal:
            self._begin(History(signal, model.design if model else None))
        self._break()

    def _take(self, excerpt: Excerpt) -> None:
        signal, words, status = self.history.signal, excerpt.readings, excerpt.status
        if status.state not in ("running", "overrun") and not len(words):
            is_starting = status.state == "starting"
            self._enter("waiting" if is_starting else "failed", status.text(self.title))
            return
        if not signal.has_words:  # these only keep the time
            words = np.zeros((round(excerpt.seconds * signal.rate), words.shape[1]), np.int16)
        if excerpt.gap or excerpt.afresh:
            self._break()
        self._levels = list(zip(self._outputs, excerpt.pins, strict=True))
        self._hear(words, self._results(excerpt, len(words)) if self._gives_results else None)
        self._seconds += excerpt.seconds
        self._counted += len(words)
        if self._seconds >= _DIAGNOSED_S:
            rate = self._counted / self._seconds if signal.has_words else None
            self._seconds = self._counted = 0
            self._diagnose(status=status, measured_rate=rate, title=self.title)

    def _results(self, excerpt: Excerpt, readings: int) -> tuple[Floats, Decisions]:
        """With their times, which are exact from a restart until something is lost."""
        assert self.model
        design, count = self.model.design, len(excerpt.results)
        window, hop = window_and_hop(design)
        if excerpt.gap or excerpt.lacks_results or not self.history.signal.has_words:
            self._due = None
        if excerpt.afresh:
            self._due = self._readings + window
        first = self._due or self._readings + readings - hop * (count - 1)
        self._due = first + hop * count if count else self._due
        times = (first + hop * np.arange(count)) / self.history.signal.rate
        return times, Decisions.from_words(design, excerpt.results)

    def _break(self) -> None:
        self._seconds = self._counted = 0
        super()._break()


def _key(design: Design) -> str:
    return design.digest().hex()[:32]
