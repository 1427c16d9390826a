"""What a standalone top did at its pins, set against what `detect` says of the same words."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from eigenliquid.boards.plan.standalone import Standalone
from eigenliquid.cosim.bench.expected import raised_and_shown
from eigenliquid.cosim.sensors.bench import PinTrace
from eigenliquid.cosim.sensors.probe import SLOT_BITS
from eigenliquid.cosim.sensors.uart import received
from eigenliquid.model.chip.arrays import Integers
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.event_map import event_line
from eigenliquid.model.contract.samples import packet_words
from eigenliquid.model.kernel import golden
from eigenliquid.model.stages.events import NO_CLASS

_PINS_SETTLE = 8  # clocks after a result's last word

Finding = tuple[int, str]  # how many things are wrong, and the first of them


@dataclass(frozen=True)
class Expectation:
    """The golden model's account of some words, with a row for each result."""

    words: Integers
    packets: Integers
    raised: Integers  # (results, tasks): whether it raises an event
    shown: Integers  # (results, tasks): the class on the pins after it, or NO_CLASS

    @classmethod
    def of(cls, design: Design, words: Integers) -> "Expectation":
        decisions = golden.Stream(design).feed(words.astype(np.int16))
        return cls(words, decisions.words(), *raised_and_shown(design, decisions))

    @property
    def events(self) -> int:
        return int(self.raised.sum())


def findings(plan: Standalone, trace: PinTrace, expected: Expectation) -> Iterator[Finding]:
    """From the sensor towards the pins, so that the first is nearest the cause."""
    title, rate, design = plan.setup.sensor.title, plan.setup.rate, plan.design
    for fault in trace.faults() + trace.rate_faults():
        yield 1, f"The {title} was not driven as its data sheet asks: {fault}"
    for wrong in _wrong_rows(trace.passed("readings")[1], expected.words):
        yield len(wrong), f"The sensor's words are wrong or missing at {wrong[0] / rate:.3f} s"

    clocks, words = trace.passed("results")
    in_a_slot = (expected.packets.astype(np.int32) << 1) >> 1
    for wrong in _wrong_rows(words, in_a_slot):
        time = window_ends(design, len(in_a_slot))[wrong[0]] / rate
        yield len(wrong), f"The scores are wrong or missing at {time:.3f} s"

    size = packet_words(design)
    ends = clocks[size - 1 :: size][: len(in_a_slot)]
    later = np.append(clocks[size * len(in_a_slot) :], trace.end)[0]
    yield from _pin_findings(plan, trace, expected, ends + _PINS_SETTLE, later)
    yield from _text_findings(plan, trace, expected, later)


def window_ends(design: Design, results: int) -> Integers:
    """How many readings have been taken when each result falls due."""
    return (design.timing.frames + np.arange(results) * design.timing.hop) * design.stride


def longest_latency(design: Design, trace: PinTrace, results: int) -> int | None:
    """Clocks from a window's last word to its result's."""
    size, heard = packet_words(design), trace.passed("readings")[0]
    ends = trace.passed("results")[0][size - 1 :: size][:results]
    lasts = window_ends(design, len(ends)) * design.channels - 1
    return int((ends - heard[lasts]).max()) if len(ends) and lasts[-1] < len(heard) else None


def _wrong_rows(words: Integers, expected: Integers) -> Iterator[Integers]:
    rows = min(len(words) // expected.shape[1], len(expected))
    wrong = np.ones(len(expected), bool)
    came = words[: rows * expected.shape[1]].reshape(rows, expected.shape[1])
    wrong[:rows] = (came != expected[:rows]).any(axis=1)
    if wrong.any():
        yield np.flatnonzero(wrong)


def _pin_findings(
    plan: Standalone, trace: PinTrace, expected: Expectation, settled: Integers, until: int
) -> Iterator[Finding]:
    """Each pin must be right after every result, and must not move in between."""
    times = window_ends(plan.design, len(settled)) / plan.setup.rate
    for place, output in enumerate(plan.pinout.outputs):
        slot, bit = f"outputs{place // SLOT_BITS}", place % SLOT_BITS
        if output.kind == "error" or output.task >= len(plan.design.tasks):
            on = np.zeros(len(settled), bool)
        elif output.kind == "strobe":
            on = expected.raised[: len(settled), output.task] == 1
        else:
            shown = expected.shown[: len(settled), output.task].tolist()
            on = np.array([output.shows(None if k == NO_CLASS else k) for k in shown], bool)
        wrong = np.flatnonzero((trace.at(slot, settled) >> bit & 1) != on)
        clocks, values = trace.changes(slot)
        rises = np.count_nonzero(np.diff(values[clocks < until] >> bit & 1, prepend=0) > 0)
        due = on.sum() if output.kind == "strobe" else (np.diff(on * 1, prepend=0) > 0).sum()
        if len(wrong):
            yield len(wrong), f"The pin {output.name!r} is wrong at {times[wrong[0]]:.3f} s"
        elif rises != due:
            yield 1, f"The pin {output.name!r} came on {rises:,} times, and not {due:,}"


def _text_findings(
    plan: Standalone, trace: PinTrace, expected: Expectation, until: int
) -> Iterator[Finding]:
    if not plan.baud:
        return
    events = zip(*np.nonzero(expected.raised), strict=True)
    lines = [event_line(plan.design, task, expected.shown[at, task]) for at, task in events]
    clocks, text = received(trace, "tx", plan.baud)
    sent = text[: max(sum(map(len, lines)), int((clocks < until).sum()))].splitlines(keepends=True)
    wrong = [pair for pair in zip_longest(sent, lines, fillvalue=b"") if pair[0] != pair[1]]
    if wrong:
        said, due = (line.decode(errors="replace") for line in wrong[0])
        yield len(wrong), f"The UART said {said!r} in place of {due!r}"
