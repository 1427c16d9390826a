"""What a USB bridge does for a real board: bytes to and from the levels of its pins."""

import re

from eigenliquid.cosim.virtual_board.pins import Pins
from eigenliquid.model.contract.protocol import HEARTBEAT_BITS

_BITS_PER_OCTET = 10
_LEVELS = [f"1{octet:08b}0"[::-1] for octet in range(256)]
_VALUES = {levels[1:-1]: octet for octet, levels in enumerate(_LEVELS)}
_OCTET = re.compile("0([01]{8})[01]")
_WHOLE_OCTETS = re.compile("(?:1*+0[01]{9})*+")


class Bridge:
    """Sends `unsent` to the board as time is advanced."""

    def __init__(self, pins: Pins) -> None:
        self._pins = pins
        self._unread = ""
        self._quiet_bits = 0
        self.unsent = bytearray()

    @property
    def resting(self) -> bool:
        """Whether time can stand still. A board at work would have sent a keep-alive by now."""
        is_quiet = not self.unsent and self._quiet_bits > 2 * HEARTBEAT_BITS
        return is_quiet and not self._pins.bit_seconds

    @property
    def turn_seconds(self) -> float:
        """The board's own time that `advance` takes, if it keeps any."""
        return self._pins.octets_per_turn * _BITS_PER_OCTET * self._pins.bit_seconds

    def advance(self) -> bytes:
        """Simulate a short while, and return what the board sent."""
        turn = self._pins.octets_per_turn
        octets, self.unsent = self.unsent[:turn], self.unsent[turn:]
        rx = "".join([_LEVELS[octet] for octet in octets]).ljust(turn * _BITS_PER_OCTET, "1")
        tx = self._pins.run(rx)
        self._quiet_bits = 0 if "0" in rx + tx else self._quiet_bits + len(tx)

        levels = self._unread + tx
        end = found.end() if (found := _WHOLE_OCTETS.match(levels)) else 0
        self._unread = levels[end:].lstrip("1")
        return bytes(map(_VALUES.__getitem__, _OCTET.findall(levels, 0, end)))
