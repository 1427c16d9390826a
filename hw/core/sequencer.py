"""Turns frames into steps, and steps into one token a clock for the lanes."""

from typing import Any

from amaranth import Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from eigenliquid.hw.arithmetic import delayed, stage, wrapping
from eigenliquid.hw.ports import settings_layout
from eigenliquid.model.chip.geometry import Geometry, index_bits

PLANNING_CLOCKS = 5  # the least time between the starts of two steps


def sample_layout(geometry: Geometry) -> data.StructLayout:
    """A sample's length in frames. A `void` one stands in for a sample of impossible length."""
    return data.StructLayout({"length": range(geometry.capacity.frames + 1), "void": 1})


def job_layout(geometry: Geometry) -> data.StructLayout:
    """What the readout must know about the counts. Only a `final` look has to give a result.

    Counts that are not `scored` are a time bin that is only to be projected. After one that
    `wraps`, a continuous liquid's ring of bins starts its next lap. A stack's counts are those of
    one layer in one frame, and its readout keeps the time bins itself.
    """
    capacity = geometry.capacity
    fields = {"sample": sample_layout(geometry), "look": range(capacity.looks), "final": 1}
    if capacity.stacked:
        return data.StructLayout(fields | {"first_layer": 1, "last_layer": 1})
    return data.StructLayout(fields | {"scored": 1, "wraps": int(capacity.continuous)})


def job_signature(geometry: Geometry) -> wiring.Signature:
    """A `job` for the readout, which holds until `done` pulses. `abort` ends the job's sample."""
    return wiring.Signature({"job": Out(job_layout(geometry)), "done": In(1), "abort": In(1)})


def token_layout(geometry: Geometry) -> data.StructLayout:
    """One slot. The first six flags are low when no slot is issued; the rest then mean nothing."""
    return data.StructLayout(
        {
            "lattice": 1,
            "layer": 1,  # a slot of the input layer
            "step_start": 1,
            "row_start": 1,
            "row_end": 1,
            "report": 1,  # the last counts that the readout needs are in this slot
            "first": 1,  # step of a sample: all state reads as zero
            "fresh": 1,  # step of a sample or a time bin: the tallies read as zero
            "dump": 1,  # step of a part: the tallies are copied to the counts
            "bank": 1,  # the rows of `offsets` that hold this frame
            "wraps": int(geometry.capacity.continuous),  # the bin is the last of their ring
            "slot": range(geometry.slots),
        }
    )


class Sequencer(wiring.Component):
    """Starts a step every `period` clocks, unless it must wait for a frame or for the readout.

    Parts need no division: a tick is steps_per_frame / parts steps, a frame is `parts` ticks, and
    a part is as many ticks as the sample has frames. A frame is taken from `frames` as its first
    step starts. `busy` is high while `readout` has a job. With a shared basis each time bin is a
    job, and the lanes wait for it, because the readout then reads their own tallies. With
    `twin_counts`, only a bin that makes a job waits for the last.

    A continuous liquid has only one first step, and from its first window on every bin is scored.
    Its tick is a whole frame, and its part a hop.
    """

    def __init__(self, geometry: Geometry, period: int, *, twin_counts: bool = False) -> None:
        self._geometry, self._period, self._twin_counts = geometry, period, twin_counts
        super().__init__(
            {
                "frames": In(stream.Signature(sample_layout(geometry))),
                "token": Out(token_layout(geometry)),
                "settings": In(settings_layout(geometry.capacity)),
                "readout": Out(job_signature(geometry)),
                "busy": Out(1),
                "awaiting_frame": Out(1),
                "first_frame": Out(1),  # the one awaited opens a sample
                "layer": Out(range(geometry.capacity.layers)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        launch, free, reporting = Signal(), Signal(init=1), Signal()
        self._plan_steps(m, launch, free, reporting)
        self._issue_slots(m, launch, free, reporting)
        return m

    def _plan_steps(self, m: Module, launch: Signal, free: Signal, reporting: Signal) -> None:
        """The counters describe the next step, so each comparison has clocks to spare."""
        settings, token, job = self.settings, self.token, self.readout.job
        shared, continuous = self._geometry.capacity.shared, self._geometry.capacity.continuous
        sample = Signal(sample_layout(self._geometry), reset_less=True)
        step, tick = Signal.like(settings.last_step), Signal(len(sample.length), init=1)
        phase, part = Signal.like(settings.last_part), Signal.like(settings.last_part)
        first, fresh, new_frame = Signal(init=1), Signal(init=1), Signal(init=1)
        aborting = Signal()

        tick_end = stage(m, step == settings.last_step, "tick_end")
        ticks = settings.bin_frames if continuous else sample.length
        last_tick = stage(m, tick == ticks, "last_tick")
        last_phase = Const(1) if continuous else stage(m, phase == settings.last_part, "last_phase")
        last_part = stage(m, part == settings.last_part, "last_part")
        looking = stage(m, settings.last_look != 0, "looking")
        dump = stage(m, tick_end & last_tick, "dump")
        final, ends_sample = last_part, dump & last_part
        if continuous:
            filled = Signal()
            final, ends_sample = last_part | filled, Const(0)
            with m.If(launch):
                m.d.sync += [filled.eq(filled | dump & last_part), token.wraps.eq(last_part)]
            with m.If(launch & dump):
                m.d.sync += job.wraps.eq(last_part)

        with m.If(self.readout.abort):
            m.d.sync += aborting.eq(1)
        with m.If(self.readout.done):
            m.d.sync += self.busy.eq(0)

        # One flag for each state. Encoded as an FSM, they were the longest path of the core.
        fetching, waiting = Signal(init=1), Signal()
        fetched = fetching & (~new_frame | self.frames.valid)
        compared = delayed(m, fetched, "fetched", PLANNING_CLOCKS - 3, reset=True)[-1]
        disturbs = dump | shared
        if self._twin_counts:
            disturbs = stage(m, tick_end & last_tick & (last_part | looking), "disturbs")
        abandoning, clear = waiting & aborting, free & ~(disturbs & self.busy)
        m.d.sync += [
            fetching.eq(launch | abandoning | fetching & ~fetched),
            waiting.eq(compared | waiting & ~aborting & ~clear),
            launch.eq(waiting & ~aborting & clear),
        ]
        with m.If(fetching & first):
            m.d.sync += sample.eq(self.frames.payload)
        with m.If(abandoning):
            m.d.sync += [step.eq(0), tick.eq(1), phase.eq(0), part.eq(0), aborting.eq(0)]
            m.d.sync += [first.eq(1), fresh.eq(1), new_frame.eq(1)]

        m.d.comb += [self.awaiting_frame.eq(fetching & free), self.first_frame.eq(first)]
        m.d.comb += self.frames.ready.eq(launch & new_frame)
        with m.If(launch):
            report = dump & (final | looking | shared)
            m.d.sync += [
                token.first.eq(first),
                token.fresh.eq(fresh),
                token.dump.eq(dump),
                token.bank.eq(token.bank ^ new_frame),
                reporting.eq(report),
                first.eq(ends_sample),
                fresh.eq(dump & (last_part | ~looking)),
                new_frame.eq(tick_end & last_phase),
                step.eq(wrapping(step, tick_end)),
            ]
            with m.If(tick_end):
                m.d.sync += [phase.eq(wrapping(phase, last_phase)), tick.eq(tick + 1)]
            with m.If(dump):
                m.d.sync += [part.eq(wrapping(part, last_part)), tick.eq(1)]
            with m.If(disturbs if self._twin_counts else dump):
                m.d.sync += [job.sample.eq(sample), job.final.eq(final)]
                m.d.sync += job.scored.eq(final | looking)
                m.d.sync += job.look.eq(part & looking.replicate(len(part)))
            with m.If(report):
                m.d.sync += self.busy.eq(1)

    def _issue_slots(self, m: Module, launch: Signal, free: Signal, reporting: Signal) -> None:
        geometry, token = self._geometry, self.token
        clock = Signal(range(self._period))
        group = Signal(index_bits(geometry.row_slots))
        last_group = group == geometry.row_slots - 1 if geometry.row_slots > 1 else 1
        lattice_end, ended = Signal(), Signal(init=1)
        m.d.comb += [
            token.slot.eq(clock),
            token.row_start.eq(token.lattice & (group == 0)),
            token.row_end.eq(token.lattice & last_group),
            token.report.eq(lattice_end & reporting),
        ]
        m.d.sync += [
            token.step_start.eq(launch),
            ended.eq(free & ~launch),
            lattice_end.eq(token.lattice & (clock == geometry.lattice_slots - 2)),
            clock.eq(wrapping(clock, launch | ended)),
            group.eq(wrapping(group, ~token.lattice | last_group)),
        ]
        with m.If(clock == self._period - 3):
            m.d.sync += free.eq(1)
        with m.If(clock == geometry.slots - 1):
            m.d.sync += token.layer.eq(0)
        with m.If(lattice_end):
            m.d.sync += [token.lattice.eq(0), token.layer.eq(geometry.input_slots > 0)]
        with m.If(launch):
            m.d.sync += [token.lattice.eq(1), free.eq(0)]


class StackSequencer(Sequencer):
    """Gives the layers their turns. A turn is a frame's steps, and then a job for their counts.

    Each turn takes the frame from `frames` again, as scaled and driven for `layer`. It is `busy`
    until the readout is done, so no two blocks work at once. `abort` comes with the last `done` of
    a sample.
    """

    def _plan_steps(self, m: Module, launch: Signal, free: Signal, reporting: Signal) -> None:
        settings, token, job = self.settings, self.token, self.readout.job
        step, stepping, fresh = Signal.like(settings.last_step), Signal(), Signal(init=1)
        last_step, first = stage(m, step == settings.last_step, "last_step"), Signal(init=1)
        m.d.comb += [
            self.frames.ready.eq(~self.busy),
            self.awaiting_frame.eq(~self.busy & ~self.frames.valid),
            self.first_frame.eq(first),
            job.final.eq(1),
            job.first_layer.eq(self.layer == 0),
            job.last_layer.eq(stage(m, self.layer == settings.last_layer, "last_layer")),
        ]
        with m.If(self.frames.valid & ~self.busy):
            m.d.sync += [self.busy.eq(1), stepping.eq(1)]
            if self._geometry.cuts_samples:
                m.d.sync += job.sample.eq(self.frames.payload)
        if not self._geometry.cuts_samples:
            m.d.comb += job.sample.length.eq(settings.frames)

        m.d.sync += launch.eq(stepping & free & ~launch)
        with m.If(launch):
            m.d.sync += [token.first.eq(first & fresh), token.fresh.eq(fresh), fresh.eq(last_step)]
            m.d.sync += [step.eq(wrapping(step, last_step)), stepping.eq(~last_step)]
            m.d.sync += reporting.eq(last_step)
        with m.If(self.readout.done & self.busy):
            m.d.sync += [self.busy.eq(0), self.layer.eq(wrapping(self.layer, job.last_layer))]
            with m.If(job.last_layer):
                m.d.sync += first.eq(self.readout.abort)
