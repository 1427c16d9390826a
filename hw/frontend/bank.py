"""The filter bank: readings in, and a frame of log band energies out for every `stride`."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import delayed, stage, wrapping
from eigenliquid.hw.frontend.bands import PHASES, BandFilters
from eigenliquid.hw.frontend.level import PeakFollower
from eigenliquid.hw.frontend.logarithm import Logarithm, logarithm_clocks
from eigenliquid.hw.ports import both_ports, read_port, settings_layout
from eigenliquid.hw.state_machine import OneHotMachine, one_hot
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map
from eigenliquid.model.stages.filter_bank import LOG_BITS, FilterBank
from eigenliquid.model.stages.front_end import FrontEnd

_FETCH_CLOCKS = 5  # from the choice of a band to its energy


def reading_clocks(bank: FilterBank, number: int) -> int:
    """For one channel of a frame's reading, counted from 0. The first takes longest."""
    rates = [each for each in range(bank.most_halvings + 1) if number % 2**each == 0]
    resonators = 2 * sum(int((bank.band_halvings == each).sum()) for each in rates)
    return (resonators + min(len(rates), bank.most_halvings) + 1) * PHASES + 3


def word_clocks(front_end: FrontEnd) -> int:
    """The most from one word of a frame to the next, which silence takes, with no stalls."""
    assert front_end.bank
    faintest = logarithm_clocks(front_end.bank.floor >> front_end.bank.most_halvings)
    return _FETCH_CLOCKS + faintest + PeakFollower.LATENCY * bool(front_end.level)


def closing_clocks(front_end: FrontEnd) -> int:
    """The most for a frame's last reading, and the frame's words."""
    assert front_end.bank
    emitting = (2 if front_end.level else 1) * front_end.words * word_clocks(front_end) + 1
    return front_end.channels * reading_clocks(front_end.bank, front_end.stride - 1) + emitting


def frame_clocks(front_end: FrontEnd) -> int:
    """The most for all of a frame's readings and words."""
    bank = front_end.bank
    assert bank
    cycle = 2**bank.most_halvings
    filtering = bank.stride // cycle * sum(reading_clocks(bank, at) for at in range(cycle))
    return front_end.channels * (filtering - reading_clocks(bank, -1)) + closing_clocks(front_end)


class BankEngine(wiring.Component):
    """Takes each word of `readings` through the bands that are due, from the highest down.

    After a frame's last reading it puts each band's logarithm on `words`. With a level control it
    first goes over them once to find the peak, and `unlevelled` is the logarithm behind each word.
    A length word passes straight through. The filters start from zero with each sample, unless the
    windows are `endless`. `readings` is ready only while no word is on its way out.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, plan = geometry, memory_map.shapes(geometry.capacity)
        self._filters, self._logarithm = BandFilters(geometry.capacity), Logarithm()
        words = stream.Signature(signed(formats.RAW_BITS))
        super().__init__(
            {
                "readings": In(words),
                "words": Out(words),
                "unlevelled": Out(LOG_BITS),
                "ended": Out(1),  # a clock after a frame's last word
                "heard": Out(1),  # a word that is no length has been taken
                "settings": In(settings_layout(geometry.capacity)),
                "bands": Out(read_port(plan["bands"])),
                "filters": Out(both_ports(plan["filters"])),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.resonators, m.submodules.logarithm = self._filters, self._logarithm
        filters, logarithm, settings = self._filters, self._logarithm, self.settings
        wiring.connect(m, filters.bands, wiring.flipped(self.bands))
        wiring.connect(m, filters.filters, wiring.flipped(self.filters))
        capacity, cuts = self._geometry.capacity, self._geometry.cuts_samples

        passing, start, turn = Signal(), Signal(), filters.turn
        surveying, forget = Signal(), Signal()
        word, worked_out = self._level(m, surveying=surveying, forget=forget)
        m.d.comb += [
            filters.reading.eq(self.readings.payload),
            filters.taking.eq(self.readings.ready & self.readings.valid),
            logarithm.total.eq(filters.energy),
            logarithm.halvings.eq(filters.rate.halvings if capacity.halvings else 0),
            self.words.valid.eq(worked_out & ~surveying | passing),
            self.words.payload.eq(Mux(passing, filters.taken, word)),
            self.unlevelled.eq(logarithm.word),
        ]
        number = Signal.like(settings.stride, init=1)  # of this reading in its frame
        # Of readings since the filters started. The top bit stays set.
        count = Signal(capacity.halvings + 2, reset_less=True)
        base = Signal.like(turn.word)  # this channel's first word
        closing = stage(m, number == settings.stride, "closing")
        last_band = stage(m, turn.band == settings.last_band, "last_band")
        last_channel = stage(m, turn.word == settings.last_channel, "last_channel", when=last_band)
        endless = settings.endless.any() | capacity.continuous
        remaining = Signal(formats.RAW_BITS - 1 if cuts else 1)  # frames
        last_frame = stage(m, remaining == 1, "last_frame")
        no_frames = stage(m, filters.taken == 0, "no_frames")
        filtered = self._take_turns(m, start, count)
        m.d.sync += turn.word.eq(base + turn.band)
        next_channel = base.eq(Mux(last_channel, 0, base + settings.last_band + 1))
        fetch = Signal()
        _, *fetching, fetched = delayed(m, fetch, "fetch", _FETCH_CLOCKS, reset=True)
        m.d.comb += [filters.emitting.eq(Cat(fetching).any()), logarithm.start.eq(fetched)]

        def receive(fsm: OneHotMachine, then: str) -> None:
            m.d.comb += self.readings.ready.eq(1)
            with m.If(self.readings.valid):
                fsm.go(then)

        with one_hot(m) as fsm:
            with fsm.state("BEGIN"):
                m.d.comb += forget.eq(1)
                m.d.sync += [count.eq(0), turn.has_state.eq(0), turn.band.eq(settings.last_band)]
                m.d.sync += remaining.eq(settings.frames if cuts else 1)
                fsm.go("RECEIVE")
                if cuts:
                    with m.If(settings.length_leads):
                        fsm.go("LENGTH")
            if cuts:
                with fsm.state("LENGTH"):
                    m.d.sync += passing.eq(self.readings.valid)
                    receive(fsm, "PASS")
                with fsm.state("PASS"), m.If(self.words.ready):
                    m.d.sync += [passing.eq(0), remaining.eq(filters.taken)]
                    fsm.go("JUDGE")
                with fsm.state("JUDGE"):
                    fsm.go("RECEIVE")
                    with m.If(filters.taken[-1] | no_frames):
                        fsm.go("BEGIN")
            with fsm.state("RECEIVE"):
                m.d.comb += self.heard.eq(self.readings.valid)
                receive(fsm, "START")
            with fsm.state("START"):
                m.d.comb += start.eq(1)
                fsm.go("FILTER")
            with fsm.state("FILTER"), m.If(filtered):
                fsm.go("ADVANCE")
            with fsm.state("ADVANCE"):
                m.d.sync += [next_channel, turn.band.eq(settings.last_band)]
                fsm.go("RECEIVE")
                with m.If(last_channel):
                    m.d.sync += [count.eq(count + 1 | count & 1 << len(count) - 1)]
                    m.d.sync += [number.eq(number + 1), turn.has_state.eq(1), turn.leaks.eq(0)]
                with m.If(last_channel & closing):
                    m.d.comb += fetch.eq(1)
                    m.d.sync += [turn.band.eq(0), turn.second.eq(1)]
                    m.d.sync += surveying.eq(capacity.levelled)
                    fsm.go("EMIT")
            with fsm.state("EMIT"), m.If(worked_out & (surveying | self.words.ready)):
                m.d.comb += [logarithm.taken.eq(1), fetch.eq(1)]
                m.d.sync += turn.band.eq(wrapping(turn.band, last_band))
                with m.If(last_band):
                    m.d.sync += next_channel
                with m.If(last_band & last_channel):
                    m.d.sync += surveying.eq(0)
                    with m.If(~surveying):
                        m.d.comb += fetch.eq(0)
                        m.d.sync += turn.second.eq(0)
                        fsm.go("CLOSE")
            with fsm.state("CLOSE"):
                m.d.comb += self.ended.eq(1)
                m.d.sync += [number.eq(1), turn.leaks.eq(1), turn.band.eq(settings.last_band)]
                m.d.sync += remaining.eq(remaining - 1)
                fsm.go("RECEIVE")
                with m.If(last_frame & ~endless):
                    fsm.go("BEGIN")
        return m

    def _level(self, m: Module, *, surveying: Value, forget: Value) -> tuple[Value, Value]:
        """The word that goes out, and whether it has been worked out."""
        logarithm = self._logarithm
        if not self._geometry.capacity.levelled:
            return logarithm.word, logarithm.valid
        m.submodules.level = level = PeakFollower()
        settled = Signal(level.LATENCY)
        m.d.sync += settled.eq(Mux(logarithm.taken, 0, Cat(logarithm.valid, settled)))
        m.d.comb += [
            level.word.eq(logarithm.word),
            level.rise.eq(surveying & settled[-1]),
            level.fall.eq(self.ended),
            level.forget.eq(forget),
            level.release.eq(self.settings.release),
            level.depth.eq(self.settings.depth),
        ]
        return level.levelled, settled[-1]

    def _take_turns(self, m: Module, start: Value, count: Value) -> Value:
        """From `start`, each section that is due, then the turn that writes the last back.

        A half-band filter hands a value on to the lower bands only at an even reading.
        """
        phase, turn = self._filters.phase, self._filters.turn
        last_at_rate = stage(m, self._filters.rate.last, "last_at_rate", when=phase[1])
        last_at_rate &= self._geometry.capacity.halvings > 0
        halves = turn.second & last_at_rate
        stopping = stage(m, turn.second & (turn.band == 0) | turn.halving & turn.odd, "stopping")
        m.d.sync += phase.eq(Cat(start | phase[-1] & turn.live, phase[:-1]))
        with m.If(start):
            m.d.sync += turn.live.eq(1)
        with m.If(phase[-2] & (turn.second & ~last_at_rate | turn.halving) & ~stopping):
            m.d.sync += turn.band.eq(turn.band - 1)
        with m.If(phase[-1] & turn.live):
            m.d.sync += [turn.second.eq(~turn.second & ~turn.halving), turn.live.eq(~stopping)]
        if self._geometry.capacity.halvings:
            at_rate = Signal.like(count, name="count_at_rate")
            with m.If(start):
                m.d.sync += at_rate.eq(count)
            with m.If(phase[-1]):
                m.d.sync += turn.halving.eq(halves)
            with m.If(phase[-1] & turn.halving):
                m.d.sync += at_rate.eq(at_rate[1:])
            count = at_rate
        m.d.comb += [turn.odd.eq(count[0]), turn.has_past.eq(count[1:].any())]
        return phase[-1] & ~turn.live
