"""Cuts the stream of raw words into frames and samples, keeping them in a ring."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import delayed, stage, wrapping
from eigenliquid.hw.core.sequencer import sample_layout
from eigenliquid.hw.ports import settings_layout, write_port
from eigenliquid.hw.state_machine import one_hot
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map

CLOCKS_PER_WORD = 2
STREAM_WORDS = stream.Signature(signed(formats.RAW_BITS), always_ready=True)


def frame_layout(geometry: Geometry) -> data.StructLayout:
    """Where a frame lies in the ring, and the sample that it belongs to."""
    bits = geometry.history_bits
    return data.StructLayout(
        {
            "sample": sample_layout(geometry),
            "start": bits,  # the address of the sample's first frame
            "base": bits,  # the address of this frame
            "elapsed": bits + 1,  # words between the two; the top bit stays set after a whole lap
        }
    )


class Framer(wiring.Component):
    """Offers each frame once its words are in the ring, which it leaves alone until it is taken.

    Successive windows of a stream share frames. Those are offered again from the ring, so each
    window runs as a fresh sample. A length word outside 1..max_frames has its frames dropped (none
    if it is not positive), and one frame of a void sample is offered in their place. For a
    continuous liquid, all frames since the restart are one sample, and each is offered once.

    While a stack's frame is on offer, the words of its `streams` go into the ring behind it.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        super().__init__(
            {
                "words": In(stream.Signature(signed(formats.RAW_BITS))),
                "frames": Out(stream.Signature(frame_layout(geometry))),
                "heard": Out(1),  # a word that is no length has been taken
                "ended": Out(1),  # a clock after a frame's last
                "settings": In(settings_layout(geometry.capacity)),
                "history": Out(write_port(memory_map.shapes(geometry.capacity)["history"])),
            }
            | ({"streams": In(STREAM_WORDS)} if geometry.capacity.stacked else {})
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        channel = Signal.like(self.settings.last_channel)
        last_channel = stage(m, channel == self.settings.last_channel, "last_channel")
        m.d.comb += self.history.data.eq(self.words.payload)
        if self._geometry.capacity.stacked:
            with m.If(self.streams.valid):
                m.d.comb += [self.history.data.eq(self.streams.payload), self.history.en.eq(1)]
        if self._geometry.capacity.bypassed:
            m.d.comb += self.ended.eq(
                delayed(m, self.heard, "heard", 1, reset=True)[-1] & last_channel
            )
        if self._geometry.cuts_samples:
            self._frame_series(m, channel, last_channel)
            return m
        self._frame_each_once(m, channel, last_channel)
        if self._geometry.series:
            self._run_round_ring(m)
        else:
            m.d.comb += [self.history.addr.eq(channel), self.frames.payload.sample.length.eq(1)]
        return m

    def _receive(self, m: Module, then: str, *, length: bool = False) -> None:
        m.d.comb += [self.words.ready.eq(1), self.heard.eq(self.words.valid & (not length))]
        with m.If(self.words.valid):
            self._fsm.go(then)

    def _run_round_ring(self, m: Module) -> None:
        """The sample starts at address 0, so the words elapsed are the frame's own address."""
        frame, pointer = self.frames.payload, Signal.like(self.frames.payload.elapsed)
        with m.If(self.history.en):
            m.d.sync += pointer.eq(pointer + 1)
        with m.If(self.frames.valid & self.frames.ready):
            m.d.sync += frame.elapsed.eq(pointer)
        with m.If(frame.elapsed[-1]):
            m.d.sync += frame.elapsed[-1].eq(1)
        m.d.comb += [
            self.history.addr.eq(pointer),
            frame.base.eq(frame.elapsed),
            frame.sample.length.eq(self.settings.frames),
        ]

    def _frame_each_once(self, m: Module, channel: Signal, last_channel: Signal) -> None:
        with one_hot(m) as self._fsm:
            with self._fsm.state("BEGIN"):
                self._fsm.go("RECEIVE")
            with self._fsm.state("RECEIVE"):
                m.d.comb += self.history.en.eq(self.words.valid)
                self._receive(m, "STORED")
            with self._fsm.state("STORED"):
                m.d.sync += channel.eq(wrapping(channel, last_channel))
                self._fsm.go("RECEIVE")
                with m.If(last_channel):
                    self._fsm.go("OFFER")
            with self._fsm.state("OFFER"):
                m.d.comb += self.frames.valid.eq(1)
                with m.If(self.frames.ready):
                    self._fsm.go("RECEIVE")

    def _frame_series(self, m: Module, channel: Signal, last_channel: Signal) -> None:
        settings, frame = self.settings, self.frames.payload
        sample = frame.sample
        number = Signal.like(sample.length)  # of this frame in its sample, from 1
        unwanted = Signal.like(settings.skipped_frames)
        replaying, pointer = Signal(), Signal.like(frame.base)

        last_frame = stage(m, number == sample.length, "last_frame")
        last_kept = stage(m, number == settings.kept_frames, "last_kept")
        none_unwanted = stage(m, unwanted == 0, "none_unwanted")
        too_long = stage(m, unwanted > settings.frames, "too_long")
        channels = stage(m, settings.last_channel + 1, "channels")
        stacked = self._geometry.capacity.stacked
        ring_words = settings.ring_words if stacked else channels
        m.d.comb += self.history.addr.eq(pointer)
        if stacked:
            with m.If(self.streams.valid):
                m.d.sync += pointer.eq(pointer + 1)

        with one_hot(m) as self._fsm:
            with self._fsm.state("BEGIN"):
                m.d.sync += [
                    number.eq(1),
                    frame.base.eq(frame.start),
                    frame.elapsed.eq(0),
                    sample.length.eq(settings.frames),
                    sample.void.eq(0),
                ]
                self._fsm.go("FRAME")
                with m.If(settings.length_leads):
                    self._fsm.go("LENGTH")
            with self._fsm.state("LENGTH"):
                m.d.sync += unwanted.eq(Mux(self.words.payload[-1], 0, self.words.payload))
                self._receive(m, "MEASURE", length=True)
            with self._fsm.state("MEASURE"):
                m.d.sync += sample.length.eq(unwanted)
                self._fsm.go("JUDGE")
            with self._fsm.state("JUDGE"):
                self._fsm.go("FRAME")
                with m.If(none_unwanted | too_long):
                    m.d.sync += [sample.void.eq(1), sample.length.eq(1)]
                    self._fsm.go("SKIP")

            with self._fsm.state("FRAME"):
                m.d.sync += pointer.eq(frame.base + Mux(replaying & stacked, channels, 0))
                self._fsm.go("RECEIVE")
                with m.If(replaying):
                    self._fsm.go("OFFER")
            with self._fsm.state("RECEIVE"):
                m.d.comb += self.history.en.eq(self.words.valid)
                self._receive(m, "STORED")
            with self._fsm.state("STORED"):
                m.d.sync += [channel.eq(wrapping(channel, last_channel)), pointer.eq(pointer + 1)]
                self._fsm.go("RECEIVE")
                with m.If(last_channel):
                    self._fsm.go("OFFER")
            with self._fsm.state("OFFER"):
                m.d.comb += self.frames.valid.eq(1)
                with m.If(self.frames.ready):
                    self._fsm.go("ADVANCE")
            with self._fsm.state("ADVANCE"):
                m.d.sync += [
                    number.eq(number + 1),
                    replaying.eq(replaying & ~last_kept),
                    frame.base.eq(frame.base + ring_words),
                    frame.elapsed.eq(frame.elapsed + ring_words),
                ]
                with m.If(frame.elapsed[-1]):
                    m.d.sync += frame.elapsed[-1].eq(1)
                self._fsm.go("FRAME")
                with m.If(last_frame):
                    self._fsm.go("HOP")
            with self._fsm.state("HOP"):
                m.d.sync += [
                    frame.start.eq(frame.start + settings.hop_words),
                    replaying.eq(settings.kept_frames != 0),
                    unwanted.eq(settings.skipped_frames),
                    sample.void.eq(0),
                ]
                self._fsm.go("SKIPPED")

            with self._fsm.state("SKIPPED"):
                self._fsm.go("SKIP")
            with self._fsm.state("SKIP"):
                with m.If(~none_unwanted):
                    self._fsm.go("DROP")
                with m.Elif(sample.void):
                    self._fsm.go("OFFER")
                with m.Else():
                    self._fsm.go("BEGIN")
            with self._fsm.state("DROP"):
                self._receive(m, "DROPPED")
            with self._fsm.state("DROPPED"):
                m.d.sync += channel.eq(wrapping(channel, last_channel))
                self._fsm.go("DROP")
                with m.If(last_channel):
                    m.d.sync += unwanted.eq(unwanted - 1)
                    self._fsm.go("SKIPPED")
