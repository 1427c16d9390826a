"""`Core`: raw words in, scores and classes out."""

from collections.abc import Callable
from typing import Any, TypeVar

from amaranth import Cat, Const, Module, ResetInserter, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import stage
from eigenliquid.hw.core.boot import BOOT_STATUS, FLASH_PINS, FlashBoot, flash_image, forward_flash
from eigenliquid.hw.core.bypass import InputSums, LimitCheck
from eigenliquid.hw.core.drive import GradedDrive
from eigenliquid.hw.core.framer import Framer
from eigenliquid.hw.core.lanes import Lanes, Schedule, probe_signature
from eigenliquid.hw.core.learning_engine import LearningEngine
from eigenliquid.hw.core.memories import WRITE_LATENCY, Memories
from eigenliquid.hw.core.placement import IN_BLOCK_RAM, MemoryPlacement
from eigenliquid.hw.core.readout import ReadoutEngine, result_layout
from eigenliquid.hw.core.scaler import InputScaler
from eigenliquid.hw.core.sequencer import Sequencer, StackSequencer
from eigenliquid.hw.frontend.bank import BankEngine
from eigenliquid.hw.frontend.sleeper import Sleeper
from eigenliquid.hw.ports import LESSON, WRITE
from eigenliquid.hw.stopped_clock import Clocking, always, stopped_clock
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.design import Design

Block = TypeVar("Block", bound=wiring.Component)

_OF_THE_BANK = ("bank", "bands", "filters")
_NEVER_STOPPED = ("sleeper", "held", "check", "limits")


class Core(wiring.Component):
    """A liquid, or a stack, and its readouts: sized by `capacity`, and holding any `design`.

    Ports:
        frames: the raw words of readings, in the order of `contract.samples.bursts`.
        results: a packet for each sample, as `Decisions.words` has it; `last` marks its end.
        write: a 16-bit word of `memory_map.writes`. Always accepted, at most one every 4 clocks,
            and only while `restart` is high.
        restart: drops every sample in flight. Like a reset, it keeps what was learned.
        lesson: only in a core that learns. It is read as a sample's readout begins, and the sample
            is learned before the last word of its result leaves. With `read_back`, the results are
            the rows of the `readout` memory until the next restart.
        idle: no result will come until more words do.
        probes: for each lane, the state of the neuron that it has just updated. They also show
            steps that are thrown away: past an early decision, or in a window never completed.

    A core that `sleeps` saves power: it reads only the rows of RAM that it needs. Its filter
    bank and its liquids each have a `stopped_clock`, which runs only while they work.

    Where `placement` has some of the design in single-port RAM, `flash_image` is not empty. The
    core then has the pins of a flash that must hold it, and the `BOOT_STATUS` of `FlashBoot`. While
    it is `booting` or `damaged`, it heeds no other port. Unless it `boots`, it has no such pins,
    and its single-port RAM must be filled through `write`.
    """

    def __init__(
        self,
        capacity: Capacity,
        design: Design | None = None,
        *,
        sleeps: bool = False,
        boots: bool = True,
        placement: MemoryPlacement = IN_BLOCK_RAM,
    ) -> None:
        if design is not None:
            capacity.check_holds(design)
        self.capacity, self._design, self._sleeps = capacity, design, sleeps
        self._placement, self.flash_address = placement, placement.flash_address
        self.flash_image = flash_image(design, capacity, placement) if design and boots else b""
        super().__init__(
            {
                "frames": In(stream.Signature(signed(formats.RAW_BITS))),
                "results": Out(stream.Signature(result_layout(capacity))),
                "write": In(WRITE),
                "restart": In(1),
                "idle": Out(1),
                "probes": Out(probe_signature(capacity)).array(capacity.lanes),
            }
            | ({"lesson": In(LESSON)} if capacity.learns else {})
            | (FLASH_PINS | BOOT_STATUS if self.flash_image else {})
        )
        if not self.flash_image:
            self.booting = self.damaged = Const(0)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        capacity, geometry = self.capacity, Geometry(self.capacity)
        self._filtering, self._working = Signal(name="filtering"), Signal(name="working")
        self._clocking = self._stop_clocks(m, platform)
        m.submodules.memories = self._memories = memories = Memories(
            capacity,
            self._design,
            sleeps=self._sleeps,
            placement=self._placement,
            clocking=self._clocking,
        )
        wiring.connect(m, wiring.flipped(self.write), memories.write)
        if self.flash_image:
            self._boot(m, memories)

        # A restart is stretched until the last word written has landed.
        settling = Signal(WRITE_LATENCY, init=2**WRITE_LATENCY - 1)
        unsettled = self.restart | self.booting | self.damaged
        m.d.sync += settling.eq(Cat(settling[1:], 0) | unsettled.replicate(WRITE_LATENCY))
        self._resetting = self.restart | settling[0]

        period, twins = Schedule(geometry).period, self._placement.twin_counts
        sequencer = (StackSequencer if capacity.stacked else Sequencer)(
            geometry, period, twin_counts=twins
        )
        engine = (LearningEngine if capacity.learns else ReadoutEngine)(
            geometry, sleeps=self._sleeps
        )
        self._framer = self._add(m, "framer", Framer(geometry))
        self._scaler = self._add(m, "input_scaler", InputScaler(geometry), table="scaler", codes="")
        self._sequencer = self._add(m, "sequencer", sequencer, readout="")
        self._lanes = lanes = self._add(m, "lanes", Lanes(geometry))
        self._readout = self._add(m, "engine", engine, weights="readout")

        resting = sequencer.awaiting_frame & lanes.empty
        quiet = stage(m, resting & ~sequencer.busy & ~self.results.valid, "quiet")
        m.d.comb += self.idle.eq(self.frames.ready & self._framer.words.ready & quiet)
        words = self._framer.words
        busy = words.valid | ~words.ready | ~quiet | self.results.valid
        busy |= self.lesson.read_back if capacity.learns else 0
        m.d.comb += [
            self._filtering.eq(self._resetting | self.frames.valid | ~self.frames.ready),
            self._working.eq(self._resetting | busy),
        ]
        self._join_front_end(m, geometry, quiet)
        self._join_liquid(m, geometry, resting)
        self._join_readout(m)
        return m

    def _stop_clocks(self, m: Module, platform: Any) -> Callable[[str], Clocking]:
        """The clock of each block and memory, by its name."""
        if not self._sleeps:
            return lambda name: always
        own: dict[str, Clocking] = dict.fromkeys(_NEVER_STOPPED, always)
        if self.capacity.bands:
            bank = stopped_clock(m, platform, "filtering", self._filtering)
            own |= dict.fromkeys(_OF_THE_BANK, bank)
        if own.keys() & self._placement.single_port:
            own["single_port"] = always
        usual = stopped_clock(m, platform, "working", self._working)
        return lambda name: own.get(name, usual)

    def _add(self, m: Module, name: str, block: Block, **renamed: str) -> Block:
        """Its ports reach the memories that they are named after, or `renamed` to, if any."""
        m.submodules[name] = self._clocking(name)(ResetInserter(self._resetting)(block))
        shapes = memory_map.shapes(self.capacity)
        for port in block.signature.members:
            if port == "settings":
                m.d.comb += block.settings.eq(self._memories.settings)
            elif (memory := renamed.get(port, port)) in shapes:
                self._memories.attach(m, memory, getattr(block, port))
        return block

    def _join_front_end(self, m: Module, geometry: Geometry, quiet: Value) -> None:
        """From the raw words to the framer."""
        capacity, framer, readout = self.capacity, self._framer, self._readout
        words, heard = wiring.flipped(self.frames), framer.heard
        if capacity.bands:
            bank = self._add(m, "bank", BankEngine(geometry))
            wiring.connect(m, words, bank.readings)
            words, heard = bank.words, bank.heard
        if capacity.held:
            sleeper = self._add(m, "sleeper", Sleeper(geometry))
            wiring.connect(m, words, sleeper.words)
            words = sleeper.heard
            m.d.comb += [
                sleeper.unlevelled.eq(bank.unlevelled),
                sleeper.ended.eq(bank.ended),
                readout.again.valid.eq(sleeper.again.valid & quiet & framer.words.ready),
                sleeper.again.ready.eq(readout.again.ready & ~self._sequencer.busy),
            ]
            with m.If(~sleeper.idle | self.results.valid):
                m.d.comb += self.idle.eq(0)
            with m.If(sleeper.again.valid):
                m.d.comb += self._working.eq(1)
        wiring.connect(m, words, framer.words)
        if capacity.bypassed:
            check = self._add(m, "check", LimitCheck(geometry))
            sums = self._add(m, "input_sums", InputSums(geometry), readout="")
            wiring.connect(m, readout.bypass, sums.readout)
            m.d.comb += [
                check.word.eq(self.frames.payload),
                check.heard.eq(heard),
                check.ended.eq(framer.ended),
                sums.code.eq(self._scaler.wide_code),
                sums.coded.eq(self._scaler.coded),
                sums.length.eq(framer.frames.payload.sample.length),
                sums.calm_frames.eq(check.calm_frames),
            ]

    def _join_liquid(self, m: Module, geometry: Geometry, resting: Value) -> None:
        """From the framer to the lanes."""
        capacity, memories, lanes = self.capacity, self._memories, self._lanes
        framer, scaler, sequencer = self._framer, self._scaler, self._sequencer
        wiring.connect(m, framer.frames, scaler.raw)
        wiring.connect(m, scaler.codes, memories.coded)
        m.d.comb += lanes.token.eq(sequencer.token)
        for own, outer in zip(lanes.probes, self.probes, strict=True):
            wiring.connect(m, own, wiring.flipped(outer))
        if not capacity.graded:
            wiring.connect(m, scaler.scaled, sequencer.frames)
            return

        drive = self._add(m, "drive", GradedDrive(geometry), weights="input_weights", offsets="")
        wiring.connect(m, scaler.scaled, drive.scaled)
        wiring.connect(m, drive.driven, sequencer.frames)
        wiring.connect(m, drive.offsets.read, lanes.lent_offsets)
        wiring.connect(m, drive.offsets.write, memories.offsets.write)
        # With a shared basis the drive waits for the readout too, so that they can share RAM.
        m.d.sync += drive.lanes_resting.eq(resting & ~(sequencer.busy & capacity.shared))
        m.d.comb += drive.first.eq(sequencer.first_frame)
        if not capacity.stacked:
            wiring.connect(m, drive.codes, scaler.lent)
            return

        # Each layer scales the frame in its turn, and the last one takes it from the framer.
        wiring.connect(m, self._readout.streams, framer.streams)
        m.d.comb += [
            scaler.raw.valid.eq(framer.frames.valid & ~sequencer.busy),
            framer.frames.ready.eq(scaler.raw.ready & sequencer.readout.job.last_layer),
            memories.layer.eq(sequencer.layer),
            lanes.turn.begins.eq(scaler.scaled.valid & ~drive.busy),
            lanes.turn.layer.eq(sequencer.layer),
            lanes.turn.first_frame.eq(sequencer.first_frame),
        ]

    def _join_readout(self, m: Module) -> None:
        """From the lanes to the results."""
        capacity, memories, lanes, readout = (
            self.capacity,
            self._memories,
            self._lanes,
            self._readout,
        )
        wiring.connect(m, self._sequencer.readout, readout.sequencer)
        wiring.connect(m, readout.results, wiring.flipped(self.results))
        m.d.comb += readout.start.eq(lanes.counted)
        if capacity.shared:
            wiring.connect(m, readout.counts, lanes.lent_tallies)
        elif capacity.continuous:
            m.d.comb += readout.oldest.eq(lanes.counts.addr)
        if self._placement.twin_counts:
            m.d.comb += memories.filling.eq(stage(m, memories.filling, "filled") ^ lanes.counted)
        if capacity.learns:
            wiring.connect(m, readout.taught, memories.taught)
            m.d.comb += readout.lesson.eq(self.lesson)

    def _boot(self, m: Module, memories: Memories) -> None:
        """Lend the write port to the flash until it has been copied."""
        m.submodules.boot = boot = FlashBoot(self.flash_image, self.flash_address)
        forward_flash(m, self, boot, FLASH_PINS | BOOT_STATUS)
        with m.If(~boot.done):
            wiring.connect(m, boot.write, memories.write)
        m.d.comb += memories.copying.eq(~boot.done)
