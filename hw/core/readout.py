"""From spike counts to a packet of scores, classes and margins."""

from itertools import pairwise
from typing import Any

from amaranth import Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import below, stage, wrapping
from eigenliquid.hw.core.argmax import Verdicts
from eigenliquid.hw.core.bypass import bypass_signature
from eigenliquid.hw.core.distance import Distance
from eigenliquid.hw.core.framer import STREAM_WORDS
from eigenliquid.hw.core.macs import Macs, counts_port
from eigenliquid.hw.core.projection import ProjectionStore, store_for
from eigenliquid.hw.core.sequencer import job_signature
from eigenliquid.hw.ports import LESSON, both_ports, read_port, settings_layout, write_port
from eigenliquid.hw.state_machine import one_hot
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map
from eigenliquid.model.stages.readout import task_widths

_NUMBER, _SCORE, _MARGIN, _REJECTED = range(4)  # what a word of a packet is
_NUMBER_BITS = 8  # of a class, a count of looks, or a piece of a row that is read back


def result_layout(capacity: Capacity) -> data.StructLayout:
    return data.StructLayout({"data": signed(capacity.result_bits), "last": 1})


class ReadoutEngine(wiring.Component):
    """Runs the sequencer's job when `start` pulses, until the counts are no longer needed.

    A pass of the MACs scores a few classes of every task at once. The scores then leave one by
    one, past their task's argmax, so none is stored. A look that is not final is first a dry
    run; if every margin is wide enough, `abort` pulses and the look is run again and sent.

    With a basis, the counts are projected first. A shared one projects each time bin as it ends,
    into the next rows of `projection`, and the tasks then read all of those. A stack projects each
    layer's counts in each frame. While it has no job, `again` scores the last bins once more, and
    is taken with the last word of that packet.

    In a continuous liquid's ring of bins, the oldest row is the one that is written next. For a
    ring of counts that is given on `oldest`.

    An anomaly score is measured before the tasks are scored.
    """

    def __init__(self, geometry: Geometry, *, sleeps: bool = False) -> None:
        capacity, plan = geometry.capacity, memory_map.shapes(geometry.capacity)
        self._geometry, self._macs = geometry, Macs(geometry, sleeps=sleeps)
        self._returns = "back" in self._macs.signature.members
        self._store = store_for(geometry) if capacity.dimension else None
        self._verdicts = Verdicts(geometry)
        self._distance = Distance(geometry) if capacity.prototypes else None
        self._teaching = Signal(name="teaching") if capacity.learns else Const(0)

        self._source, self._number = Signal(2, name="source"), Signal(_NUMBER_BITS, name="number")
        self._closing = Signal(name="closing")
        self._idle, self._judged = Signal(name="idle"), Signal(name="judged")
        self._mac = Signal(range(geometry.readout_columns), name="mac")
        self._task = Signal(range(capacity.tasks), name="task")
        self._class = Signal(range(capacity.classes), name="class_index")
        self._dry_run = Signal(name="dry_run")
        self._sure = Signal(name="sure")
        self._last_mac = Signal(name="last_mac", reset_less=True)
        self._last_task = Signal(name="last_task", reset_less=True)
        ports = {
            "sequencer": In(job_signature(geometry)),
            "start": In(1),
            "results": Out(stream.Signature(result_layout(capacity))),
            "settings": In(settings_layout(capacity)),
            "weights": Out(read_port(plan["readout"])),
            "tasks": Out(read_port(plan["tasks"])),
            "counts": Out(counts_port(capacity)),
        }
        if capacity.dimension:
            ports["projection"] = Out(both_ports(plan["projection"]))
        if capacity.stacked:
            ports |= {"stream": Out(both_ports(plan["stream"])), "streams": Out(STREAM_WORDS)}
        if capacity.held:
            ports["again"] = In(stream.Signature(0))
        if capacity.continuous and not capacity.shared:
            ports["oldest"] = In(geometry.ring_bits)
        if capacity.bypassed:
            ports["bypass"] = Out(bypass_signature(geometry))
        if capacity.learns:
            ports["lesson"] = In(LESSON)
            ports["taught"] = Out(write_port(plan["readout"]))
            ports["centres"] = Out(read_port(plan["centres"]))
        super().__init__(ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.macs = macs = self._macs
        m.submodules.verdicts = verdicts = self._verdicts
        geometry, results = self._geometry, self.results
        limits = data.View(data.StructLayout(task_widths(geometry.capacity)), self.tasks.data)
        mac = self._mac | self._distance.mac if self._distance else self._mac
        score = total = macs.total
        if self._distance:
            score = self._connect_distance(m, self._distance, total, limits.measured)
        if self._store:
            self._connect_store(m, self._store, total)
        self._connect_memories(m, mac, total[-1], limits)
        if geometry.capacity.continuous and not geometry.capacity.shared:
            m.d.comb += macs.oldest.eq(self.oldest)
        m.d.comb += [
            macs.chosen.eq(mac),
            macs.job.eq(self.sequencer.job),
            macs.settings.eq(self.settings),
            self.tasks.addr.eq(self._task),
            self.tasks.en.eq(macs.biased & ~self._idle),
            verdicts.task.eq(self._task),
            verdicts.index.eq(self._class),
            verdicts.score.eq(score),
        ]
        present = stage(m, self._class < limits.classes, "present")
        last_class = stage(m, self._class == self.settings.last_class, "last_class")
        doubtful = stage(m, below(verdicts.margin, limits.reject_margin), "doubtful")
        too_close = stage(m, below(verdicts.margin, limits.early_margin), "too_close")
        last_mac = Mux(macs.biased, geometry.macs - 1, geometry.projecting_macs - 1)
        m.d.sync += [
            self._last_mac.eq(self._mac == last_mac),
            self._last_task.eq(self._task == geometry.capacity.tasks - 1),
            macs.start.eq(0),
            macs.rewind.eq(0),
            self.sequencer.done.eq(0),
            self.sequencer.abort.eq(0),
        ]
        if self._returns:
            m.d.sync += [macs.mark.eq(0), macs.back.eq(0)]
        m.d.comb += results.payload.eq(stage(m, self._word(m, score), "sent", when=~results.valid))
        with m.If(results.ready):
            m.d.sync += results.valid.eq(0)

        with one_hot(m) as self._fsm:
            self._begin(m)
            if self._store:
                self._project(m, self._store)
            if self._distance:
                self._measure(m, self._distance)
            self._score(m, present, last_class)
            self._judge(m, present, doubtful, too_close)
            self._finish(m)
        return m

    def _word(self, m: Module, score: Value) -> Value:
        """With these two bits to choose by, each of its upper bits is one gate."""
        word, (low, high) = Signal(self.results.payload.shape()), self._source
        wide = Mux(high, Mux(low, formats.REJECTED, self._verdicts.margin), Mux(low, score, 0))
        m.d.comb += [word.data.eq(wide | self._number), word.last.eq(self._closing)]
        return word.as_value()

    def _connect_memories(self, m: Module, mac: Value, negative: Value, limits: Any) -> None:
        for port, own, _ in self._read_ports():
            wiring.connect(m, own, wiring.flipped(port))

    def _read_ports(self) -> list[tuple[Any, Any, str]]:
        """Each memory's port, the MACs' end of it, and its name there."""
        ports = {"weights": self.weights, "counts": self.counts}
        if self._store:
            ports["projection"] = wiring.flipped(self._store.lent)
        return [(port, getattr(self._macs, name), name) for name, port in ports.items()]

    def _connect_store(self, m: Module, store: ProjectionStore, total: Value) -> None:
        m.submodules.store = store
        for name in ("projection", "stream", "streams"):
            if name in self.signature.members:
                wiring.connect(m, getattr(store, name), wiring.flipped(getattr(self, name)))
        m.d.comb += [store.settings.eq(self.settings), store.job.eq(self.sequencer.job)]
        m.d.comb += [store.counted.eq(self.start), store.rows.payload.eq(total)]
        if self._geometry.capacity.continuous and self._geometry.capacity.shared:
            m.d.comb += self._macs.oldest.eq(store.oldest)

    def _connect_distance(
        self, m: Module, distance: Distance, total: Value, measured: Value
    ) -> Value:
        """Returns the score, a clock later than without."""
        m.submodules.distance = distance
        m.d.comb += [
            distance.settings.eq(self.settings),
            distance.summed.eq(self._macs.done),
            distance.residual.eq(total),
            self._macs.prototype.eq(distance.prototype),
        ]
        if self._geometry.capacity.bypassed:
            bypass, job = self.bypass, self.sequencer.job
            m.d.comb += [
                bypass.begin.eq(self.start),
                bypass.taken.eq(self._macs.taken),
                bypass.scored.eq(self.sequencer.done & job.scored),
                self._macs.sum.eq(bypass.sum),
                self._macs.bypassing.eq(distance.bypassing),
                distance.penalty.eq(Mux(bypass.strayed & ~job.sample.void, job.sample.length, 0)),
            ]
        return stage(m, Mux(measured & self._class[0], distance.least, total), "final_score")

    def _pause(self, m: Module, state: str, clocks: int, then: str) -> None:
        """States that only wait for registered choices and comparisons to settle."""
        names = [state, *(f"{state}_{clock}" for clock in range(1, clocks)), then]
        for name, following in pairwise(names):
            with self._fsm.state(name):
                self._fsm.go(following)

    def _send(self, m: Module, then: str, source: Any = _NUMBER, number: Any = 0) -> None:
        """Wait for the output register to empty, then fill it."""
        m.d.comb += [self._source.eq(source), self._number.eq(number)]
        with m.If(~self.results.valid):
            m.d.sync += self.results.valid.eq(~self._dry_run)
            self._fsm.go(then)

    def _begin(self, m: Module) -> None:
        macs, capacity, job = self._macs, self._geometry.capacity, self.sequencer.job
        with self._fsm.state("IDLE"):
            m.d.comb += self._idle.eq(1)
            if capacity.looks > 1:
                m.d.sync += self._dry_run.eq(~job.final)
            with m.If(self._store.opened if self._store else self.start):
                self._fsm.go("BEGIN")
            if capacity.held:
                with m.If(self.again.valid):
                    m.d.sync += [macs.back.eq(1), self._mac.eq(0)]
                    self._start_scoring(m)
            if capacity.learns:
                with m.If(self.lesson.read_back):
                    self._fsm.go("READ_BACK")
        with self._fsm.state("BEGIN"):
            m.d.sync += macs.rewind.eq(job.first_layer if capacity.stacked else 1)
            m.d.sync += [self._mac.eq(0), self._sure.eq(1), macs.biased.eq(1), macs.reduced.eq(0)]
            self._start_scoring(m)
            if capacity.dimension:
                with m.If(capacity.shared | self.settings.factored.any()):
                    m.d.sync += [macs.biased.eq(0), macs.start.eq(1)]
                    self._fsm.go("PROJECT")

    def _start_scoring(self, m: Module) -> None:
        m.d.sync += self._macs.start.eq(self._distance is None)
        self._fsm.go("SURVEY" if self._distance else "SCORE")

    def _measure(self, m: Module, distance: Distance) -> None:
        macs, measures = self._macs, self.settings.measures
        with self._fsm.state("SURVEY"):
            m.d.comb += distance.begin.eq(measures)
            m.d.sync += [macs.measuring.eq(measures), macs.start.eq(~measures)]
            self._fsm.go("SCORE")
            with m.If(measures):
                self._fsm.go("MEASURE")
        with self._fsm.state("MEASURE"):
            m.d.sync += [macs.start.eq(distance.start | distance.done), macs.back.eq(distance.back)]
            with m.If(distance.done):
                m.d.sync += macs.measuring.eq(0)
                self._fsm.go("SCORE")

    def _project(self, m: Module, store: ProjectionStore) -> None:
        """Store `basis @ counts`, one row of the basis to each MAC in each pass."""
        macs = self._macs
        with self._fsm.state("PROJECT"), m.If(macs.done):
            self._fsm.go("STORE")
        with self._fsm.state("STORE"):
            m.d.comb += store.rows.valid.eq(1)
            with m.If(store.rows.ready):
                m.d.sync += self._mac.eq(wrapping(self._mac, self._last_mac | store.last_row))
                self._fsm.go("NEXT_ROW")
                with m.If(store.last_row & store.scored):
                    m.d.sync += [macs.biased.eq(1), macs.reduced.eq(1)]
                    if self._returns:
                        m.d.sync += macs.mark.eq(1)
                    self._start_scoring(m)
                with m.Elif(store.last_row):
                    m.d.sync += self.sequencer.done.eq(1)
                    self._fsm.go("IDLE")
                with m.Elif(self._last_mac):
                    m.d.sync += macs.start.eq(1)
                    self._fsm.go("PROJECT")
        self._pause(m, "NEXT_ROW", 1, "STORE")

    def _score(self, m: Module, present: Value, last_class: Value) -> None:
        """Visit each MAC of each pass: class by class, and within a class task by task."""
        with self._fsm.state("SCORE"), m.If(self._macs.done):
            self._fsm.go("FETCH_SCORE_1" if self._distance else "SEND_SCORE")
        with self._fsm.state("SEND_SCORE"):
            with m.If(self._teaching):
                self._fsm.go("TEACH" if self._geometry.capacity.learns else "NEXT_SCORE")
            with m.Elif(present):
                self._send(m, "NEXT_SCORE", _SCORE)
                m.d.comb += self._verdicts.valid.eq(~self.results.valid)
            with m.Else():
                self._fsm.go("NEXT_SCORE")
        with self._fsm.state("NEXT_SCORE"):
            m.d.sync += [
                self._task.eq(wrapping(self._task, self._last_task)),
                self._mac.eq(wrapping(self._mac, self._last_mac)),
            ]
            with m.If(self._last_task):
                m.d.sync += self._class.eq(wrapping(self._class, last_class))
            with m.If(self._last_task & last_class):
                self._fsm.go("JUDGE")
                with m.If(self._teaching):
                    self._fsm.go("FINISH")
            with m.Elif(self._last_mac):
                m.d.sync += self._macs.start.eq(1)
                self._fsm.go("SCORE")
            with m.Else():
                self._fsm.go("FETCH_SCORE")
        self._pause(m, "FETCH_SCORE", 2, "SEND_SCORE")

    def _judge(self, m: Module, present: Value, doubtful: Value, too_close: Value) -> None:
        """Send each task's class and margin. A task is in use if it has a class 0."""
        self._pause(m, "JUDGE", Verdicts.LATENCY + 1, "SEND_CLASS")
        with self._fsm.state("SEND_CLASS"):
            with m.If(~present):
                self._fsm.go("NEXT_TASK")
            with m.Else():
                rejected = doubtful | self.sequencer.job.sample.void
                source = Mux(rejected, _REJECTED, _NUMBER)
                self._send(m, "SEND_MARGIN", source, self._verdicts.winner)
        with self._fsm.state("SEND_MARGIN"):
            m.d.sync += self._sure.eq(self._sure & ~too_close)
            self._send(m, "NEXT_TASK", _MARGIN)
            m.d.comb += self._judged.eq(~self.sequencer.job.sample.void)
        with self._fsm.state("NEXT_TASK"):
            m.d.sync += self._task.eq(wrapping(self._task, self._last_task))
            self._fsm.go("JUDGE")
            with m.If(self._last_task):
                self._fsm.go("REVIEW" if self._geometry.capacity.learns else "FINISH")

    def _finish(self, m: Module) -> None:
        capacity, job = self._geometry.capacity, self.sequencer.job
        with self._fsm.state("FINISH"):
            with m.If(self._dry_run & self._sure):
                m.d.sync += [self._dry_run.eq(0), self.sequencer.abort.eq(1)]
                self._fsm.go("BEGIN")
            with m.Else():
                m.d.sync += self.sequencer.done.eq(~self.results.valid)
                if capacity.stacked and not capacity.continuous:
                    m.d.sync += self.sequencer.abort.eq(~self.results.valid)
                if capacity.held:
                    m.d.comb += self.again.ready.eq(~self.results.valid)
                m.d.comb += self._closing.eq(1)
                self._send(m, "IDLE", number=Mux(job.sample.void, 0, job.look + 1))
