"""Untrained designs and samples, drawn at random to exercise the gateware."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eigenliquid.model.chip import formats, limits
from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.chip.formats import signed_range
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.stages.basis import Basis
from eigenliquid.model.stages.bypass import Bypass
from eigenliquid.model.stages.encoder import Encoder
from eigenliquid.model.stages.events import EventRule
from eigenliquid.model.stages.filter_bank import FilterBank
from eigenliquid.model.stages.front_end import FrontEnd
from eigenliquid.model.stages.graded_inputs import GradedInputs
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.learning import Learning
from eigenliquid.model.stages.network import Network
from eigenliquid.model.stages.prototypes import Prototypes
from eigenliquid.model.stages.readout import Readouts
from eigenliquid.model.stages.scaler import Scaler
from eigenliquid.model.stages.stack import stream_fits
from eigenliquid.model.stages.task import NumberScale, Task
from eigenliquid.model.stages.timing import Timing

_RAW_SPREAD = 3000
_RATE = 0.1  # spikes a step, roughly


def random_design(
    rng: np.random.Generator,
    *,
    rows: int = 4,
    columns: int = 4,
    channels: int = 2,
    inputs: int | Sequence[int] = 3,
    max_lag: int = 0,
    classes: Sequence[int] = (3,),
    bits: int = 4,
    dimension: int = 0,
    timing: Timing | None = None,
    graded: bool = False,
    shared: bool = False,
    bands: int = 0,
    stride: int = 4,
    prototypes: int = 0,
    residuals: int = 0,
    bypassed: int = 0,
    number: bool = False,
    layers: int = 1,
) -> Design:
    """A design of these sizes whose neurons fire. `classes` has one entry per task.

    `bands` above 0 adds a filter bank, and `shared` makes one basis serve every time bin.
    `prototypes` and `residuals` turn any one task into an anomaly score, which also sees so many
    `bypassed` inputs. `number` turns another into a number. Several `layers` make a stack, with
    the stages that it needs, and `inputs` may then have an entry for each.
    """
    if layers > 1:
        graded, shared, dimension = True, True, dimension or 4
        timing = timing or Timing(steps_per_frame=8, frames=6, max_frames=6)
    timing = timing or Timing(steps_per_frame=16)
    neurons, signed = rows * columns, partial(_signed, rng)
    first_inputs, *later_inputs = np.broadcast_to(inputs, layers).tolist()

    def random_scaler(inputs: int, words: int) -> Scaler:
        """For words that vary as raw samples do."""
        return Scaler(
            channel=rng.permutation(np.arange(inputs) % words),
            lag=rng.integers(0, max_lag, inputs, endpoint=True) * (np.arange(inputs) >= bypassed),
            centre=rng.integers(-500, 500, inputs),
            scale=rng.choice([-1, 1], inputs) * rng.integers(10, 60, inputs),
        )

    scaler = random_scaler(first_inputs, channels * (bands or 1))
    network = _random_network(rng, rows, columns, first_inputs, graded)
    if bands:  # log energies are a few hundred, and vary by tens
        centre = np.where(scaler.lag == 0, 240, 0) + scaler.centre // 32
        scaler = replace(scaler, centre=centre, scale=scaler.scale * 40)
    states = neurons * timing.bins
    projected = dimension * (timing.bins if shared else 1)
    tasks = tuple(
        Task(
            label=f"task{index}",
            classes=tuple(f"class{name}" for name in range(count)),
            weights=signed(bits, count, projected or states),
            bias=signed(bits + 2, timing.looks, count),
        )
        for index, count in enumerate(classes)
    )
    if prototypes:
        near = Prototypes(
            weights=signed(bits, residuals, projected or states),
            bias=signed(bits + 2, prototypes, residuals),
            bypass=_random_bypass(rng, bypassed, prototypes, channels) if bypassed else None,
        )
        tasks = _with_kind(rng, tasks, prototypes=near)
    if number:
        tasks = _with_kind(rng, tasks, scale=NumberScale(origin=rng.normal(), step=0.25))
    basis = Basis(signed(bits, dimension, neurons if shared else states) if dimension else None)
    encoder = Encoder(origin=np.zeros(channels), step=np.ones(channels))
    bank = random_bank(rng, bands, stride) if bands else None
    liquids = [Layer(scaler=scaler, network=network, basis=basis)]
    for count in later_inputs:
        scaler = random_scaler(count, dimension)
        network = _random_network(rng, rows, columns, count, graded)
        basis = Basis(signed(bits, dimension, neurons))
        liquids.append(Layer(scaler=scaler, network=network, basis=basis))
    return Design(
        front_end=FrontEnd(encoder=encoder, bank=bank),
        liquids=_stacked(liquids, timing.steps_per_frame) if layers > 1 else tuple(liquids),
        readout=Readouts(bits=bits, tasks=tasks),
        timing=timing,
    )


def _signed(rng: np.random.Generator, width: int, *shape: int) -> Integers:
    return rng.integers(*signed_range(width), shape, endpoint=True)


def _random_network(
    rng: np.random.Generator, rows: int, columns: int, inputs: int, graded: bool
) -> Network:
    neurons, signed = rows * columns, partial(_signed, rng)
    network = Network(
        rows=rows,
        columns=columns,
        input_weights=signed(formats.INPUT_WEIGHT_BITS, neurons, inputs),
        lattice_weights=signed(formats.LATTICE_WEIGHT_BITS, neurons, len(formats.NEIGHBOURS)),
        gain=rng.integers(0, 2 + 200 // inputs, neurons),
        bias=rng.integers(0, 200, neurons),
        decay=rng.choice(formats.DECAY_SHIFTS, neurons),
    )
    if not graded:
        return network
    retention = rng.integers(0, 2**formats.DRIVE_SHIFT, neurons)
    reach = rng.uniform(1, 8, neurons) * (2**formats.DRIVE_SHIFT - retention) / inputs**0.5
    return replace(
        network,
        input_weights=signed(formats.GRADED_WEIGHT_BITS, neurons, inputs),
        gain=rng.integers(0, 100, neurons),
        graded=GradedInputs(gain=reach.astype(np.int64), retention=retention),
    )


def _stacked(liquids: list[Layer], steps_per_frame: int) -> tuple[Layer, ...]:
    """With bases that shrink until the stream fits, and scalers that suit its spread."""
    bases = np.array([each.basis.weights for each in liquids])
    while not stream_fits(list(bases), steps_per_frame):
        bases = (bases * 0.75).astype(np.int64)
    stack = [replace(each, basis=Basis(bases[at])) for at, each in enumerate(liquids)]
    for at, layer in enumerate(stack[1:], 1):
        spread = np.sqrt(np.square(bases[:at]).sum() / len(bases[0]) * steps_per_frame * _RATE)
        finer, scaler = max(_RAW_SPREAD // 2 // int(spread + 3), 1), layer.scaler
        scaler = replace(scaler, centre=scaler.centre // finer, scale=scaler.scale * finer)
        stack[at] = replace(layer, scaler=scaler)
    return tuple(stack)


def _random_bypass(rng: np.random.Generator, inputs: int, prototypes: int, channels: int) -> Bypass:
    """With limits that a few of `random_samples` pass."""
    rows = min(inputs, limits.MAX_BYPASS_RESIDUALS)
    largest = min(2 ** (formats.BYPASS_WEIGHT_BITS - 1), formats.BYPASS_WEIGHT_SUM // inputs)
    reach = _RAW_SPREAD - rng.integers(_RAW_SPREAD // (8 * channels) + 1, size=(channels, 2))
    return Bypass(
        weights=rng.integers(-largest, largest, (rows, inputs)),
        bias=rng.integers(-(2**13), 2**13, (prototypes, rows)),
        limits=reach * np.array([-1, 1]),
        shift=int(rng.integers(formats.LEAST_BYPASS_SHIFT, 8)),
        liquid_shift=int(rng.integers(3)),
        step=int(rng.integers(1, 2**formats.PROTOTYPE_STEP_BITS)),
    )


def _with_kind(rng: np.random.Generator, tasks: tuple[Task, ...], **kind: Any) -> tuple[Task, ...]:
    """One of the class tasks, if any is left, cut to two scores and made another kind."""
    for at in rng.permutation(len(tasks)):
        if (task := tasks[at]).kind == "class":
            two = {
                "classes": task.classes[:2],
                "weights": task.weights[:2],
                "bias": task.bias[:, :2],
            }
            return (*tasks[:at], replace(task, **two, **kind), *tasks[at + 1 :])
    return tasks


def with_random_events(rng: np.random.Generator, design: Design, margin: int) -> Design:
    """An event rule for each task, with thresholds of at most `margin`."""

    def rule(task: Task) -> EventRule:
        return EventRule(
            votes=int(rng.integers(1, 4)),
            threshold=tuple(rng.integers(margin + 1, size=len(task.classes)).tolist()),
            hold_off=int(rng.integers(4)),
            background=tuple(np.flatnonzero(rng.random(len(task.classes)) < 0.3).tolist()),
            momentary=tuple(np.flatnonzero(rng.random(len(task.classes)) < 0.5).tolist()),
        )

    return design.replace(tasks=tuple(replace(task, events=rule(task)) for task in design.tasks))


def with_random_learning(rng: np.random.Generator, design: Design, states: Floats) -> Design:
    """A rule under which about half of these states a frame, (samples, width), change a weight."""
    low, high = signed_range(formats.CENTRE_BITS)
    fine = states * 2**formats.CENTRE_SHIFT
    centres = np.rint(fine.mean(axis=0)).clip(low, high).astype(np.int64)
    threshold = int(np.clip(np.median(np.abs(fine - centres)), 1, high))
    step = int(rng.integers(1, 40))
    rule = Learning(centres=centres, threshold=threshold, spacing=1 << step % 3, step=step)
    tasks = (
        replace(t, lesson_margin=int(rng.integers(design.bias_bound // 16 + 1)))
        for t in design.tasks
    )
    return design.replace(learning=rule, tasks=tuple(tasks))


def random_bank(rng: np.random.Generator, bands: int, stride: int) -> FilterBank:
    """Stable filters, from broad to so sharp that loud readings saturate them."""
    one = 2**formats.COEFFICIENT_SHIFT
    radius, angle = one * (1 - 10 ** rng.uniform(-3, -0.3, bands)), rng.uniform(0, np.pi, bands)
    return FilterBank(
        stride=stride,
        cosine=(radius * np.cos(angle)).astype(np.int64),
        sine=(radius * np.sin(angle)).astype(np.int64),
        gain=rng.integers(1 - one, one, bands),
    )


def random_samples(rng: np.random.Generator, design: Design, count: int) -> Samples:
    """Encoded samples for a design; for a streaming one, consecutive windows of one log."""
    timing = design.timing
    lengths = rng.integers(timing.frames or 1, timing.max_frames, count, endpoint=True)
    starts = np.arange(count) * timing.hop if timing.hop else lengths.cumsum() - lengths
    starts, lengths = starts * design.stride, lengths * design.stride
    shape = (starts[-1] + lengths[-1], design.channels)
    words = rng.integers(-_RAW_SPREAD, _RAW_SPREAD, shape, np.int16)
    return Samples(words, starts, lengths, is_encoded=True)
