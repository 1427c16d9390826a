"""`selftest`: a board's parts in turn, from the link to the pins, so that the first fault shows."""

import logging
import platform
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Literal

import numpy as np

from eigenliquid.boards.driver.connection import BoardInfo, Connection
from eigenliquid.boards.driver.keeping import FlashState
from eigenliquid.boards.driver.recording import PATIENCE_SECONDS
from eigenliquid.boards.driver.watching import Excerpt
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.listener import Listener
from eigenliquid.model.contract.outputs import Output
from eigenliquid.model.contract.protocol import model_key
from eigenliquid.model.contract.sensors.status import SensorStatus
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.evaluation.diagnosis import Finding, diagnose
from eigenliquid.model.kernel import golden
from eigenliquid.model.support.errors import CheckFailed
from eigenliquid.model.support.reports import Reported

_log = logging.getLogger(__name__)

_LISTENING_SECONDS = (2, 20)
_LEAST_READINGS = 40  # by which a rate is judged
_FAULT_SECONDS = 1  # for which a sensor's fault must last
_MOST_GAPS = 3
_PIN_SECONDS = 0.3  # long enough to see an LED


@dataclass(frozen=True)
class Check(Reported):
    name: str
    outcome: Literal["passed", "failed", "doubtful", "skipped"]
    text: str
    fault: str | None = None

    @classmethod
    def of(cls, name: str, findings: Sequence[Finding], otherwise: str) -> "Check":
        if not findings:
            return cls(name, "passed", otherwise)
        worst = max(findings, key=lambda finding: finding.is_fault)
        return cls(name, "failed" if worst.is_fault else "doubtful", worst.text, worst.name)


@dataclass
class SelftestReport(Reported):
    checks: list[Check] = field(default_factory=list)
    info: BoardInfo | None = None
    baud: int | None = None
    vectors: int = 0  # that were run and matched

    json_keys = ("*info", "vectors", "fault", "checks", "baud", "host")

    @property
    def _failure(self) -> Check | None:
        return next((check for check in self.checks if check.outcome == "failed"), None)

    @property
    def fault(self) -> str | None:
        """The name of the first."""
        return self._failure.fault if self._failure else None

    @property
    def host(self) -> str:
        system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
        return f"eigenliquid {metadata.version('eigenliquid')}, {system}"

    def text(self) -> str:
        """For a person, and for a bug report. It holds no reading and no path."""
        lines = [f"{c.name + ':':10}{c.outcome + '.':10}{c.text}" for c in self.checks]
        return "\n".join(
            [*lines, "", *([self.info.text()] if self.info else []), f"Host:     {self.host}"]
        )

    def check(self) -> None:
        if failure := self._failure:
            raise CheckFailed(failure.text)


def selftest(board: Connection, model: Model | None) -> SelftestReport:
    """Every check that the board and `model` allow. A fault skips only those that rest on it."""
    report = SelftestReport()
    try:
        report.info = info = board.info()
        report.baud, listener, checks = board.baud, info.listener, report.checks
        at = f" at {board.baud:,} baud" if board.baud else ""
        checks.append(Check("Link", "passed", f"The board answers{at}."))
        checks.append(_weights(info, model))
        held = model if checks[-1].outcome == "passed" else None
        heard: list[Excerpt] = []
        if flash := board.flash_state():
            checks.append(_flash(flash))
        if listener and (status := info.sensor):
            if status.state != "overrun":  # which a restart would wipe
                status = (heard := _listen(board, listener, held))[-1].status
            report.info = replace(info, sensor=status)
            checks += _sensor_checks(status, heard, listener, held)
        checks.append(_vectors(board, held, heard))
        report.vectors = len(held.vectors.raw) if held and checks[-1].outcome == "passed" else 0
        if listener and listener.outputs:
            checks.append(_pins(board, listener, held.design if held else None))
    except CheckFailed as failure:
        fault = "lossy_link" if report.info else "no_answer"
        report.checks[:1] = [Check("Link", "failed", str(failure), fault)]
    return report


def _weights(info: BoardInfo, model: Model | None) -> Check:
    if info.listener and info.listener.is_recorder:
        return Check("Weights", "skipped", "The board holds a recorder, which has no model.")
    if info.model is None:
        text = (
            "The board holds no model: a load did not finish, or its flash lacks the weights that "
            "follow the bitstream. Switch it off and on. If that does not help, `flash` the whole "
            "file that `build` wrote."
        )
        return Check("Weights", "failed", text, "no_model")
    if model and info.model != (wanted := model_key(model.design).hex()):
        text = (
            f"The board holds another model ({info.model[:12]}, not {wanted[:12]}). Put this one "
            "on it with `eigenliquid load --keep`."
        )
        return Check("Weights", "failed", text, "other_model")
    return Check("Weights", "passed", f"The board holds {'this' if model else 'a'} model, whole.")


def _flash(flash: FlashState) -> Check:
    """A board that holds a whole model can work, whatever its flash does."""
    if flash.identity in (bytes(3), b"\xff" * 3):
        text = "No flash answers, so no model can be kept. Check any jumpers on the flash's pins."
        return Check("Flash", "doubtful", text, "no_flash")
    text = f"The flash, whose identity is {flash.identity.hex(' ').upper()},"
    if flash.slot is None:
        text += " lacks this bitstream, so a loss of power ends it. `flash --keep` stores it."
        return Check("Flash", "doubtful", text, "not_in_flash")
    return Check("Flash", "passed", f"{text} starts the board from its slot {flash.slot}.")


def _listen(board: Connection, listener: Listener, model: Model | None) -> list[Excerpt]:
    """An unbroken run of the stream, or else the one excerpt that says why there is none."""
    readings = _LEAST_READINGS
    if model:
        timing = model.design.timing
        readings = max(readings, (timing.frames + 2 * timing.hop) * model.design.stride)
    wanted = np.clip(readings / listener.rate, *_LISTENING_SECONDS)
    _log.info("Listening to the %s for %.0f s.", listener.title, wanted)
    heard: list[Excerpt] = []
    waited, gaps = 0.0, 0
    with closing(board.watch(afresh=True)) as stream:
        for excerpt in stream:
            if excerpt.gap:
                heard, gaps = [], gaps + 1
            if gaps > _MOST_GAPS and excerpt.status.state != "overrun":
                raise CheckFailed(f"{excerpt.gap} {gaps} times. Check the cable and the wiring.")
            if (state := excerpt.status.state) != "running":
                heard, waited = [], waited + excerpt.seconds
                if waited > (PATIENCE_SECONDS if state == "starting" else _FAULT_SECONDS):
                    return [excerpt]
            elif heard or excerpt.afresh or excerpt.gap or len(excerpt.readings):
                heard.append(excerpt)
            if sum(each.seconds for each in heard[1:]) >= wanted:
                break
    return heard


def _sensor_checks(
    status: SensorStatus, heard: list[Excerpt], listener: Listener, model: Model | None
) -> Iterator[Check]:
    title = listener.title
    if status.state != "running":
        fault = "set_up_failed" if status.state == "starting" else status.state
        yield Check("Sensor", "failed", status.text(title), fault)
    else:
        yield Check("Sensor", "passed", status.text(title))
    if status.state != "running" or not listener.has_readings:
        why = "The UART is too slow for the readings." * (status.state == "running")
        yield from (
            Check(name, "skipped", why or "There are no readings.") for name in ("Rate", "Level")
        )
        return
    readings, whole = np.concatenate([each.readings for each in heard]), heard[1:]
    rate = sum(len(each.readings) for each in whole) / sum(each.seconds for each in whole)
    found = diagnose(readings, listener.rate, model, measured_rate=rate, title=title)
    of_rate = [finding for finding in found if finding.name == "wrong_rate"]
    yield Check.of("Rate", of_rate, f"{rate:,.5g} readings a second, by the board's clock.")
    ranges = zip(listener.channel_names, readings.min(axis=0), readings.max(axis=0), strict=True)
    level = ", ".join(f"{name} {low:,} to {high:,}" for name, low, high in ranges)
    yield Check.of("Level", found[len(of_rate) :], f"In words: {level}.")


def _vectors(board: Connection, model: Model | None, heard: list[Excerpt]) -> Check:
    if model is None:
        return Check("Vectors", "skipped", "They need the file of the model that the board holds.")
    try:
        board.selftest(model.design, model.vectors)
        live = _compare_live(model.design, heard)
    except CheckFailed as failure:
        board.info()  # a link that has failed is the first fault
        advice = "If `load` does not mend it, check the supply, and build with a lower --clock."
        return Check("Vectors", "failed", f"{failure} {advice}", "wrong_results")
    also = f" So do {live} results from the sensor." * bool(live)
    return Check("Vectors", "passed", f"All {len(model.vectors.raw)} test vectors match.{also}")


def _compare_live(design: Design, heard: list[Excerpt]) -> int:
    """How many results were compared. It takes a run from the core's very first reading."""
    if not (heard and heard[0].afresh) or any(each.lacks_results for each in heard):
        return 0
    expected = golden.Stream(design).feed(np.concatenate([each.readings for each in heard])).words()
    pairs = list(zip((result for each in heard for result in each.results), expected, strict=False))
    if not all(np.array_equal(*pair) for pair in pairs):
        raise CheckFailed("The test vectors match, but the results from the sensor are wrong.")
    return len(pairs)


def _pins(board: Connection, listener: Listener, design: Design | None) -> Check:
    """All off, all on, and each alone. A pad that is wrong but does move is joined to another."""
    names = np.array([_pin_name(output, design) for output in listener.outputs])
    wanted = np.vstack([np.tri(2, 1, -1).repeat(len(names), 1), np.eye(len(names))]) > 0
    seen = np.empty_like(wanted)
    for pattern, pads in zip(wanted, seen, strict=True):
        _log.info("Pins that are on: %s.", ", ".join(names[pattern]) or "none")
        with closing(board.watch(lit=np.flatnonzero(pattern).tolist())) as stream:
            seconds = 0.0
            while seconds < _PIN_SECONDS:
                seconds += (excerpt := next(stream)).seconds
        pads[:] = excerpt.pins
    if len(stuck := names[(seen == seen[0]).all(axis=0)]):
        text = f"The pin {stuck[0]} never moves. Look for a short to ground or to the supply."
        return Check("Pins", "failed", text, "stuck_pin")
    if len(joined := names[(seen != wanted).any(axis=0)]):
        text = f"Another output drives {' and '.join(joined)}. Look for a short between pins."
        return Check("Pins", "failed", text, "joined_pins")
    text = f"The pads of all {len(names)} outputs follow the chip. Their wiring is not seen."
    return Check("Pins", "passed", text)


def _pin_name(output: Output, design: Design | None) -> str:
    task = design.tasks[output.task] if design and output.task < len(design.tasks) else None
    if output.kind == "class" and task and output.index < len(task.classes):
        return repr(task.classes[output.index])
    number = output.index if output.kind in ("class", "code") else ""
    return f"'{output.kind}{number}'" + f" of task {output.task}" * bool(output.task)
