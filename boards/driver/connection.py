"""`Connection`: a board, real or virtual, as Python sees it."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial, reduce
from operator import or_
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eigenliquid.boards.driver.channel import Channel
from eigenliquid.boards.driver.inference import Inference, check_model
from eigenliquid.boards.driver.keeping import FlashState, flash_state, keep_model, slots_of
from eigenliquid.boards.driver.loading import erase, write_model
from eigenliquid.boards.driver.reading_back import read_readouts
from eigenliquid.boards.driver.session import MAX_ATTEMPTS, Refused, Session
from eigenliquid.boards.driver.teaching import give_lessons
from eigenliquid.boards.driver.watching import Excerpt, excerpts
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.limits import check_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.listener import PIN_TEST, Listener, pin_address
from eigenliquid.model.contract.messages import Reply, Request
from eigenliquid.model.contract.protocol import (
    VERSION,
    Bitstream,
    Command,
    State,
    Status,
    model_key,
)
from eigenliquid.model.contract.samples import (
    Burst,
    Decisions,
    Samples,
    Vectors,
    bursts,
    packet_words,
)
from eigenliquid.model.contract.sensors.status import SensorStatus
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.progress import progress
from eigenliquid.model.support.reports import Reported


@dataclass(frozen=True, kw_only=True)
class BoardInfo(Reported):
    """What a board says of itself."""

    protocol: int
    capacity: Capacity
    model: str | None  # the first 32 hex digits of `Design.digest`; None after a broken load
    sensor: SensorStatus | None = None  # of a board that listens to one
    listener: Listener | None = None  # what that sensor is, and what the board streams

    json_keys = ("protocol", "capacity", "model", "sensor")

    def text(self) -> str:
        sizes = ", ".join(f"{name} {size:,}" for name, size in asdict(self.capacity).items())
        text = f"Model:    {self.model or 'none'}\nCapacity: {sizes}\nProtocol: {self.protocol}"
        if not (self.sensor and (listener := self.listener)):
            return text
        about = f"{listener.rate:,g} readings a second, streamed at {listener.stream_baud:,} baud"
        head = "Model:    none, in a recorder" if listener.is_recorder else text
        return f"{head}\nSensor:   {self.sensor.text(listener.title)}\nStream:   {about}"


class Connection:
    """A board on a serial port, or at any URL that pyserial knows, such as `socket://HOST:PORT`.

    With no `baud`, the rates that `build` chooses among are tried.

    A port that cannot be opened raises `InputError`. Faults on the link are retried, and a port
    that vanishes is opened again. A board that stays silent for about `timeout` seconds, or holds
    another model, raises `CheckFailed`; the connection can be used again afterwards.
    """

    def __init__(self, port: str, *, baud: int | None = None, timeout: float = 8.0) -> None:
        if not ((baud is None or baud > 0) and timeout > 0):
            raise InputError(f"The baud rate and time-out must be positive, not {baud}, {timeout}.")
        self._channel = Channel(port, baud)
        self._timeout = timeout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    @property
    def baud(self) -> int | None:
        """The board's rate, once it has answered. A socket has none."""
        return self._channel.baud if self._channel.has_rate else None

    def info(self) -> BoardInfo:
        """The protocol version, the capacity, the hash of the model and the sensor's state."""
        bitstream, reply = self._identify()
        model = reply.key.hex() if reply.state in (State.READY, State.RUNNING) else None
        capacity, listener = bitstream.capacity, bitstream.listener
        sensor = SensorStatus.unpack(listener.status) if listener else None
        return BoardInfo(
            protocol=VERSION, capacity=capacity, model=model, sensor=sensor, listener=listener
        )

    def watch(
        self, *, afresh: bool = False, lit: Iterable[int] | None = None
    ) -> Generator[Excerpt, None, None]:
        """Yield what a board with a sensor hears and decides, while it goes on listening.

        Close the generator before any other call. `afresh` restarts the core once the stream has
        begun, so that the golden model gives the same results on the same readings. With `lit`,
        the outputs at those places are held on, and the others off.
        """
        bitstream, reply = self._identify()
        if not bitstream.listener:
            raise InputError("This board has no sensor. Build its bitstream with --sensor.")
        session = self._session()
        address = 0 if lit is None else reduce(or_, map(pin_address, lit), PIN_TEST)

        def request() -> None:
            if _unchanging(self._identify()[0]) != _unchanging(bitstream):
                raise session.failure("its bitstream changed while in use")
            if afresh:
                with suppress(Refused):  # there is no model to restart
                    session.send(lambda share: Request(Command.START, reply.key))
            try:
                session.send(lambda share: Request(Command.WATCH, address=address))
            except Refused:
                raise session.failure("it will not stream") from None

        return excerpts(self._channel, bitstream, request)

    def decide(self, design: Design, X: Samples | ArrayLike) -> Decisions:
        """The board's results for rows, for series of (channels, time), or for `Model.read`."""
        raw = X if isinstance(X, Samples) else _samples_of(X).encoded(design)
        raw.check_against(design)
        _check_raw_words(raw.values)
        inference = self._inference(design)
        words = np.empty((len(raw), packet_words(design)), np.int64)
        done = 0
        with progress(None, "On the board", len(raw)) as bar:
            for burst in bursts(design, raw):
                for packets in inference.packets(burst):
                    words[done : done + len(packets)] = packets
                    done += len(packets)
                    bar.update(len(packets))
        return Decisions.from_words(design, words)

    def stream(self, design: Design, frames: Iterable[ArrayLike]) -> Iterator[Decisions]:
        """Yield one decision as each window of live readings is complete, for as long as they come.

        A reading holds one raw word per channel. A model with no hop takes its samples end to end.
        After a lost result, a filter bank or a continuous liquid starts afresh from that window, as
        after a gap in a log.
        """
        window, channels = design.timing.frames * design.stride, design.channels
        if not window:
            raise InputError("Live frames need a model with a fixed window; use `decide` instead.")
        hop = design.timing.hop * design.stride or window
        inference = self._inference(design)
        recent: deque[NDArray[Any]] = deque(maxlen=max(window, hop))
        for count, frame in enumerate(frames, 1):
            values = np.array(frame, ndmin=1)
            if values.shape != (channels,):
                raise InputError(f"Frame {count} has shape {values.shape}, not ({channels},).")
            _check_raw_words(values)
            recent.append(values.astype(np.int16))
            if count >= window and (count - window) % hop == 0:
                words = np.concatenate(recent)
                fed = len(words) - hop * channels if count > window else None
                (packet,) = inference.packets(Burst(words, np.array([len(words)])), fed=fed)
                yield Decisions.from_words(design, packet)

    def selftest(self, design: Design, vectors: Vectors) -> None:
        """Run stored vectors, and raise `CheckFailed` unless every word is as expected."""
        try:
            _compare(self.decide(design, vectors.raw), vectors.expected)
        except CheckFailed as failure:
            if design.learning is None or self.read_back(design).digest() == design.digest():
                raise
            raise CheckFailed(
                f"{failure} Its weights have changed since it was loaded, as lessons change them. "
                "`teach MODEL --port PORT -o NEW` saves them, and `load MODEL` undoes them."
            ) from None

    def load(
        self,
        design: Design,
        vectors: Vectors,
        *,
        rate: float | None = None,
        scales: Mapping[str, float] = {},
        keep: bool = False,
    ) -> None:
        """Replace the board's model and run the vectors. A board that fails them is left empty.

        A board that listens to a sensor refuses a model of another `rate`, in readings a second,
        or of other `scales`. Both are in the model's schema, the second as `sensor_scales`.

        With `keep`, the model also goes into the board's flash, and the board then starts with it.
        """
        if keep:
            self.check_keeps()
        self._write(design, rate, scales=scales)
        decisions = self.decide(design, vectors.raw)
        try:
            _compare(decisions, vectors.expected)
        except CheckFailed:
            erase(self._session(), model_key(design))
            raise
        if keep:
            keep_model(self._session(), design, self._identify()[0])

    def check_keeps(self) -> None:
        """Refuse a board whose bitstream cannot keep a model in the flash."""
        slots_of(self._identify()[0])

    def flash_state(self) -> FlashState | None:
        """None if the bitstream has no slots in the flash, or the board holds no model."""
        bitstream, reply = self._identify()
        if bitstream.slots is None or reply.state not in (State.READY, State.RUNNING):
            return None
        return flash_state(self._session(), bitstream, reply.key)

    def read_back(self, design: Design) -> Design:
        """The design that was loaded, with the readouts that a board that learns holds now."""
        return read_readouts(self._session(), design, self._learner(design))

    def teach(
        self, design: Design, raw: Samples, lessons: Sequence[tuple[int, int, int]]
    ) -> Design:
        """Give lessons of (sample, task, class) on encoded samples, and read back the outcome.

        The board goes on answering to `design`, and `load` restores that.
        """
        raw.check_against(design)
        _check_raw_words(raw.values)
        for sample, task, answer in lessons:
            check_range("A lesson's sample", sample, 0, len(raw) - 1)
            check_range("A lesson's task", task, 0, len(design.tasks) - 1)
            check_range("A lesson's class", answer, 0, len(design.tasks[task].classes) - 1)
        restore = partial(self._write, rate=None, key=model_key(design))
        return give_lessons(self._session(), design, self._learner(design), raw, lessons, restore)

    def _session(self) -> Session:
        return Session(self._channel, self._timeout)

    def _identify(self) -> tuple[Bitstream, Reply]:
        session = self._session()
        try:
            _, reply = session.send(lambda share: Request(Command.INFO))
        except Refused:
            raise session.failure("it will not say what it is") from None
        return Bitstream.unpack(reply.body), reply

    def _learner(self, design: Design) -> Bitstream:
        bitstream, reply = self._identify()
        check_model(reply, design)
        if not bitstream.capacity.learns:
            raise InputError(
                "This board does not learn. Build one from a model of `train --learn`."
            )
        return bitstream

    def _inference(self, design: Design) -> Inference:
        bitstream, reply = self._identify()
        check_model(reply, design)
        return Inference(self._session(), design, bitstream)

    def _write(
        self,
        design: Design,
        rate: float | None,
        key: bytes | None = None,
        scales: Mapping[str, float] = {},
    ) -> None:
        session = self._session()
        for _ in range(MAX_ATTEMPTS):
            try:
                return write_model(session, design, self._identify()[0], rate, key, scales)
            except Refused as refusal:
                if refusal.reply.status == Status.BAD_CHECKSUM:
                    raise CheckFailed(
                        "The model was damaged inside the board as it was written, so the board "
                        "now holds none. Check its supply and its clock, and load it again."
                    ) from None
        raise session.failure("the load keeps breaking off, or another host is using it")


def _unchanging(bitstream: Bitstream) -> Bitstream:
    listener = bitstream.listener
    return replace(bitstream, listener=listener and replace(listener, status=b""))


def _samples_of(X: Any) -> Samples:
    try:
        if np.ndim(X[0] if isinstance(X, list | tuple) else np.asarray(X)[0]) == 2:
            return Samples.of_series([np.asarray(case, float) for case in X])
        rows = np.asarray(X, float)
        if rows.ndim == 2:
            return Samples.of_rows(rows)
    except (IndexError, TypeError, ValueError):
        pass
    raise InputError("X must hold numbers: rows of features, or series of (channels, time).")


def _check_raw_words(values: NDArray[Any]) -> None:
    low, high = formats.signed_range(formats.RAW_BITS)
    if values.dtype.kind not in "iu" or values.min(initial=0) < low or values.max(initial=0) > high:
        raise InputError(
            f"The board takes raw integers from {low:,} to {high:,}. "
            "`design.encoder.encode` makes them from real values."
        )


def _compare(given: Decisions, expected: Decisions) -> None:
    got, wanted = given.words(), expected.words()
    if len(wrong := np.argwhere(got != wanted)):
        vector, word = wrong[0]
        raise CheckFailed(
            f"The board failed {len(set(wrong[:, 0]))} of {len(wanted)} test vectors: result word "
            f"{word + 1} of vector {vector + 1} is {got[vector, word]}, not {wanted[vector, word]}."
        )
