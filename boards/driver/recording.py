"""`record`: takes from a board's stream, saved in a class folder that `train` reads."""

import logging
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eigenliquid.boards.driver.connection import Connection
from eigenliquid.boards.driver.takes import save_take
from eigenliquid.boards.driver.watching import Excerpt
from eigenliquid.model.contract.class_folders import check_class_folder
from eigenliquid.model.contract.listener import Listener
from eigenliquid.model.support.atomic import check_writable
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.reports import Reported

_log = logging.getLogger(__name__)

PATIENCE_SECONDS = 15.0  # the slowest sensor settles in about ten
_MOST_SECONDS = 3600
_WORTH_KEEPING_SECONDS = 5  # of a take that is cut short
_MOST_BREAKS = 5  # in one take


@dataclass
class RecordReport(Reported):
    sensor: str = ""
    identity: int | None = None  # what the part gave as that
    rate: float = 0
    files: list[Path] = field(default_factory=list)
    breaks: int = 0  # times that a take had to start again

    def text(self) -> str:
        """The report for a person."""
        identity = f" (identity 0x{self.identity:02X})" if self.identity else ""
        head = f"Recorded the {self.sensor}{identity} at {self.rate:,g} readings a second:"
        return "\n".join([head, *(f"  {path}" for path in self.files)])


def record(
    port: str, folder: Path, name: str, *, seconds: float, takes: int = 1, baud: int | None = None
) -> RecordReport:
    """Save takes of the class `name`, one straight after another, beside any that are there.

    No file has a gap: after lost bytes or a sensor's fault, the take starts again.
    """
    check_class_folder(folder, name)
    if not 0 < seconds <= _MOST_SECONDS:
        raise InputError(
            f"A take lasts more than 0 and up to {_MOST_SECONDS:,} s, not {seconds:g}."
        )
    check_writable(folder / name)
    with Connection(port, baud=baud) as board:
        listener = (info := board.info()).listener
        if not (listener and info.sensor and listener.has_readings):
            raise InputError(
                "This board does not stream a sensor's readings. Flash the recorder, which "
                "`build --sensor NAME --board BOARD` makes when it is given no model."
            )
        report = RecordReport(listener.title, info.sensor.identity, listener.rate)
        with closing(board.watch()) as stream:
            for readings in _takes(_with_readings(stream, listener), name, seconds, takes, report):
                sound, names = listener.is_sound, listener.channel_names
                report.files.append(save_take(folder / name, readings, report.rate, names, sound))
    return report


def _takes(
    heard: Iterator[Excerpt], name: str, seconds: float, takes: int, report: RecordReport
) -> Iterator[NDArray[np.int16]]:
    """Each whole take, and any part of one that is worth keeping."""
    wanted = max(math.ceil(round(seconds * report.rate, 6)), 1)
    parts = [next(heard).readings]
    for take in range(takes):
        for breaks in count(1):
            _log.info("Recording %s, take %d of %d.", name, take + 1, takes)
            length = len(parts[0])
            try:
                while length < wanted and not (excerpt := next(heard)).gap:
                    parts.append(excerpt.readings)
                    length += len(excerpt.readings)
                    report.identity = excerpt.status.identity
            finally:  # also when the user interrupts, or the port is lost
                readings = np.concatenate(parts)
                if length >= min(wanted, _WORTH_KEEPING_SECONDS * report.rate):
                    yield readings[:wanted]
            if length >= wanted:
                parts = [readings[wanted:]]
                break
            if breaks == _MOST_BREAKS:
                raise CheckFailed(f"{excerpt.gap}, {breaks} times in one take. Check the wiring.")
            _log.warning("%s, so the take starts again.", excerpt.gap)
            report.breaks += 1
            parts = [excerpt.readings]


def _with_readings(stream: Iterator[Excerpt], listener: Listener) -> Iterator[Excerpt]:
    """Those that have readings or tell of a gap, for as long as the sensor gives some."""
    waited = 0.0
    for excerpt in stream:
        waited = 0 if len(excerpt.readings) else waited + excerpt.seconds
        if len(excerpt.readings) or excerpt.gap:
            yield excerpt
        if waited > PATIENCE_SECONDS:
            status = excerpt.status.text(listener.title)
            raise CheckFailed(f"The board runs, but has no readings. {status}")
