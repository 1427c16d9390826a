"""`Core`: raw words in, scores and classes out."""

from typing import Any

from amaranth import Cat, Const, Module, ResetInserter, Signal, signed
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
from eigenliquid.model.chip import formats
from eigenliquid.model.chip.capacity import Capacity
from eigenliquid.model.chip.geometry import Geometry
from eigenliquid.model.contract import memory_map
from eigenliquid.model.contract.design import Design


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

    A core that `sleeps` saves power: it reads only the rows of RAM that it needs. Between frames
    no register changes.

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
        m.submodules.memories = memories = Memories(
            capacity, self._design, sleeps=self._sleeps, placement=self._placement
        )
        wiring.connect(m, wiring.flipped(self.write), memories.write)
        if self.flash_image:
            self._boot(m, memories)

        # A restart is stretched until the last word written has landed.
        settling = Signal(WRITE_LATENCY, init=2**WRITE_LATENCY - 1)
        unsettled = self.restart | self.booting | self.damaged
        m.d.sync += settling.eq(Cat(settling[1:], 0) | unsettled.replicate(WRITE_LATENCY))

        def add(name: str, block: wiring.Component, **renamed: str) -> Any:
            """Its ports reach the memories that they are named after, or `renamed` to, if any."""
            m.submodules[name] = ResetInserter(self.restart | settling[0])(block)
            for port in block.signature.members:
                if port == "settings":
                    m.d.comb += block.settings.eq(memories.settings)
                elif (memory := renamed.get(port, port)) in shapes:
                    memories.attach(m, memory, getattr(block, port))
            return block

        shapes = memory_map.shapes(capacity)
        framer = add("framer", Framer(geometry))
        scaler = add("input_scaler", InputScaler(geometry), table="scaler", codes="")
        period, twins = Schedule(geometry).period, self._placement.twin_counts
        kind = StackSequencer if capacity.stacked else Sequencer
        sequencer = add("sequencer", kind(geometry, period, twin_counts=twins), readout="")
        lanes = add("lanes", Lanes(geometry))
        engine = LearningEngine if capacity.learns else ReadoutEngine
        readout = add("engine", engine(geometry, sleeps=self._sleeps), weights="readout")
        pairs = [
            (framer.frames, scaler.raw),
            (sequencer.readout, readout.sequencer),
            (readout.results, wiring.flipped(self.results)),
            *zip(lanes.probes, map(wiring.flipped, self.probes), strict=True),
            (scaler.codes, memories.coded),
        ]
        if capacity.bands:
            bank = add("bank", BankEngine(geometry))
            sleeper = add("sleeper", Sleeper(geometry)) if capacity.held else None
            pairs += [(wiring.flipped(self.frames), bank.readings)]
            pairs += [(bank.words, (sleeper or framer).words)]
        else:
            pairs += [(wiring.flipped(self.frames), framer.words)]
        if capacity.bypassed:
            check, sums = (
                add("check", LimitCheck(geometry)),
                add("input_sums", InputSums(geometry), readout=""),
            )
            pairs += [(readout.bypass, sums.readout)]
            m.d.comb += [
                check.word.eq(self.frames.payload),
                check.heard.eq((bank if capacity.bands else framer).heard),
                check.ended.eq(framer.ended),
                sums.code.eq(scaler.wide_code),
                sums.coded.eq(scaler.coded),
                sums.length.eq(framer.frames.payload.sample.length),
                sums.calm_frames.eq(check.calm_frames),
            ]
        resting = sequencer.awaiting_frame & lanes.empty
        if capacity.graded:
            drive = add("drive", GradedDrive(geometry), weights="input_weights", offsets="")
            # With a shared basis the drive waits for the readout too, so that they can share RAM.
            m.d.sync += drive.lanes_resting.eq(resting & ~(sequencer.busy & capacity.shared))
            m.d.comb += drive.first.eq(sequencer.first_frame)
            pairs += [
                (scaler.scaled, drive.scaled),
                (drive.driven, sequencer.frames),
                (drive.offsets.read, lanes.lent_offsets),
                (drive.offsets.write, memories.offsets.write),
                (readout.streams, framer.streams)
                if capacity.stacked
                else (drive.codes, scaler.lent),
            ]
        else:
            pairs += [(scaler.scaled, sequencer.frames)]
        if capacity.shared:
            pairs += [(readout.counts, lanes.lent_tallies)]
        else:
            if twins:
                filled = stage(m, memories.filling, "filled")
                m.d.comb += memories.filling.eq(filled ^ lanes.counted)
            if capacity.continuous:
                m.d.comb += readout.oldest.eq(lanes.counts.addr)
        if capacity.learns:
            pairs += [(readout.taught, memories.taught)]
            m.d.comb += readout.lesson.eq(self.lesson)
        for pair in pairs:
            wiring.connect(m, *pair)
        if capacity.stacked:
            # Each layer scales the frame in its turn, and the last one takes it from the framer.
            m.d.comb += [
                scaler.raw.valid.eq(framer.frames.valid & ~sequencer.busy),
                framer.frames.ready.eq(scaler.raw.ready & sequencer.readout.job.last_layer),
                memories.layer.eq(sequencer.layer),
                lanes.turn.begins.eq(scaler.scaled.valid & ~drive.busy),
                lanes.turn.layer.eq(sequencer.layer),
                lanes.turn.first_frame.eq(sequencer.first_frame),
            ]

        quiet = stage(m, resting & ~sequencer.busy & ~self.results.valid, "quiet")
        m.d.comb += [
            lanes.token.eq(sequencer.token),
            readout.start.eq(lanes.counted),
            self.idle.eq(self.frames.ready & framer.words.ready & quiet),
        ]
        if capacity.held:
            wiring.connect(m, sleeper.heard, framer.words)
            m.d.comb += [
                sleeper.unlevelled.eq(bank.unlevelled),
                sleeper.ended.eq(bank.ended),
                readout.again.valid.eq(sleeper.again.valid & quiet & framer.words.ready),
                sleeper.again.ready.eq(readout.again.ready & ~sequencer.busy),
            ]
            with m.If(~sleeper.idle | self.results.valid):
                m.d.comb += self.idle.eq(0)
        return m

    def _boot(self, m: Module, memories: Memories) -> None:
        """Lend the write port to the flash until it has been copied."""
        m.submodules.boot = boot = FlashBoot(self.flash_image, self.flash_address)
        forward_flash(m, self, boot, FLASH_PINS | BOOT_STATUS)
        with m.If(~boot.done):
            wiring.connect(m, boot.write, memories.write)
        m.d.comb += memories.copying.eq(~boot.done)
