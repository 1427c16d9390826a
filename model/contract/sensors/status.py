"""What a board says of its sensor: one word, which a recorder and a standalone board both send."""

from dataclasses import dataclass
from enum import IntFlag
from typing import Self

from eigenliquid.model.support.reports import Reported

_IDLE_LINE = (0x00, 0xFF)  # what is read from a line that no part drives


class SensorFlag(IntFlag):
    """The word's low byte. Its high byte is the identity, or 0 from a part that has none."""

    STARTING = 1  # there are no readings yet
    FAULT = 2
    OVERRUN = 4  # a reading was lost
    SET_UP_FAILED = 8  # with FAULT: the identity was right


@dataclass(frozen=True)
class SensorStatus(Reported):
    flags: SensorFlag
    identity: int | None  # as last read; None if nothing answered

    json_keys = ("identity", "state")

    @classmethod
    def unpack(cls, octets: bytes) -> Self:
        flags, identity = octets
        return cls(SensorFlag(flags), None if identity in _IDLE_LINE else identity)

    @property
    def state(self) -> str:
        if SensorFlag.FAULT in self.flags:
            if SensorFlag.SET_UP_FAILED in self.flags:
                return "set_up_failed"
            return "absent" if self.identity is None else "wrong_identity"
        if SensorFlag.OVERRUN in self.flags:
            return "overrun"
        return "starting" if self.flags else "running"

    def text(self, title: str) -> str:
        """A sentence or two for a person, with what to try."""
        identity = "" if self.identity is None else f"0x{self.identity:02X}"
        part = f"The {title}, whose identity is {identity}," if identity else f"The {title}"
        return {
            "running": f"{part} gives readings.",
            "starting": f"{part} is starting.",
            "overrun": (
                f"{part} gave a reading that the chip was too late to take. The model is too slow "
                "for this bitstream's clock, so build for it."
            ),
            "absent": f"The {title} does not answer. Check its wiring and its supply.",
            "set_up_failed": f"{part} does not keep its set-up. Check its supply and its wiring.",
            "wrong_identity": (
                f"A part answers with the identity {identity}, which is not the {title}'s. Build "
                "for the part that it is or, if its registers are the same, list that identity "
                "under other_identities in a sensor file."
            ),
        }[self.state]
