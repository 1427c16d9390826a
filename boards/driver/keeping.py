"""Writes a model into a board's flash, so that a loss of power leaves the old one or the new.

The slot that the board starts with is left alone until the other is whole and has been replayed.
Only then does that get its mark, and the old slot lose its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

from eigenliquid.boards.driver.session import Refused, Session
from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.flash_slots import (
    ERASED,
    LAST_TAG,
    MARK_BYTES,
    PAGE_BYTES,
    SECTOR_BYTES,
    STATUS_BUSY,
    TO_FLASH,
    Opcode,
    Transfer,
    slot_offsets,
    slots_end,
    stored_load,
)
from eigenliquid.model.contract.messages import Request
from eigenliquid.model.contract.protocol import Bitstream, Command, Slots, State, model_key
from eigenliquid.model.support.errors import CheckFailed, InputError
from eigenliquid.model.support.progress import progress

_NO_MARK = bytes(MARK_BYTES)
_ID_BYTES = 3
_SIZE_CODES = range(16, 25)  # the last byte of most makers' IDs, for 2 to that power of bytes
# A look takes 68 bytes on the line, so these last over 0.5 s even at 12,000,000 baud.
_MOST_LOOKS = 10_000
_UNCHANGED = "After a loss of power it starts with the model that it had before."


class FlashState(NamedTuple):
    identity: bytes  # JEDEC's: the maker, the kind and the size
    slot: int | None  # that the board starts with. None if its bitstream is not in the flash


def slots_of(bitstream: Bitstream) -> Slots:
    """Refuse a board that has none."""
    if bitstream.slots is None:
        raise InputError(
            "This bitstream cannot reach the board's flash, or had no room to, so it cannot keep a "
            "model. Build one with `eigenliquid build MODEL --board BOARD`, and store that with "
            "`eigenliquid flash --keep`."
        )
    return bitstream.slots


def flash_state(session: Session, bitstream: Bitstream, key: bytes) -> FlashState:
    """Of a board that holds the model `key`. It changes nothing."""
    flash = _Flash(session, bitstream, key)
    try:
        return FlashState(flash.identity(), flash.starting_slot())
    except Refused:
        raise session.failure("it restarted, or another host is using it") from None


def keep_model(session: Session, design: Design, bitstream: Bitstream) -> None:
    """Store the model that the board has just been loaded with."""
    try:
        _keep(_Flash(session, bitstream, model_key(design)), stored_load(design, bitstream))
    except Refused:
        raise CheckFailed(
            "The board restarted while its flash was written, or another host is using it. It "
            "starts with the old model or the new. Run the command again."
        ) from None


def _keep(flash: "_Flash", load: bytes) -> None:
    if (current := flash.starting_slot()) is None:
        raise InputError(
            "The board holds the model for now, but cannot keep it, since the bitstream that it "
            "runs is not in its flash. Store that with `eigenliquid flash --keep`, and try again."
        )
    if (size := flash.identity()[-1]) in _SIZE_CODES and 1 << size < flash.end:
        raise InputError(  # its addresses would wrap round, onto the bitstream
            f"The board holds the model for now, but its flash of {1 << size:,} bytes is too small "
            "to keep it. Build a bitstream of the model with `eigenliquid build`, and store that "
            "with `eigenliquid flash --keep`."
        )
    old, new = flash.offsets[current], flash.offsets[1 - current]
    # An erase that is cut short could otherwise leave a mark before a damaged load.
    flash.set_mark(new, _NO_MARK)
    with progress(None, "Keeping", len(load)) as bar:
        for sector in range(new, new + MARK_BYTES + len(load) + 1, SECTOR_BYTES):
            flash.erase(sector)
        done = 0
        while done < len(load):
            written = flash.program(new + MARK_BYTES + done, load[done:])
            done += written
            bar.update(written)
    flash.replay(new + MARK_BYTES)
    flash.set_mark(new, flash.mark)
    flash.set_mark(old, _NO_MARK)


class _Flash:
    """Commands at offsets from the first slot. One that is repeated or cut short does no harm."""

    def __init__(self, session: Session, bitstream: Bitstream, key: bytes) -> None:
        self._session, self._bitstream, self._key = session, bitstream, key
        slots = slots_of(bitstream)
        self.mark, self.offsets, self.end = slots.mark, slot_offsets(slots), slots_end(slots)

    def identity(self) -> bytes:
        self._wait()
        return self._send(_command(Opcode.READ_ID, answers=_ID_BYTES))

    def starting_slot(self) -> int | None:
        self._wait()  # for what an earlier host may have begun
        marks = [self._read_mark(offset) for offset in self.offsets]
        return marks.index(self.mark) if self.mark in marks else None

    def set_mark(self, offset: int, mark: bytes) -> None:
        """Programming only clears bits, so any mark can become `_NO_MARK`."""
        self._change(_command(Opcode.PAGE_PROGRAM, offset, mark))
        if self._read_mark(offset) != mark:
            raise CheckFailed(
                "The board's flash does not take what is written to it. It may be write-protected, "
                "which `openFPGALoader --unprotect-flash` undoes. The board holds the model only "
                "until it loses power."
            )

    def erase(self, offset: int) -> None:
        self._change(_command(Opcode.SECTOR_ERASE, offset))

    def program(self, offset: int, octets: bytes) -> int:
        """As many of them as fit in the page and in a request. Returns how many that was."""
        head = _command(Opcode.WRITE_ENABLE) + _command(Opcode.PAGE_PROGRAM, offset)
        room = PAGE_BYTES - offset % PAGE_BYTES

        def compose(share: float) -> Request:
            most = max(1, int(share * (self._bitstream.payload_words - len(head))))
            part = octets[: min(room, most)]
            return self._request(head + [Transfer.SELECT | octet for octet in part])

        request, _ = self._session.send(compose)
        self._wait()
        return len(request.payload) // 2 - len(head)

    def replay(self, offset: int) -> None:
        """Have the board load itself from the flash, as it will at start-up."""
        self._send([*_command(Opcode.READ, offset), Transfer.SELECT | Transfer.REPLAY])
        _, reply = self._session.send(lambda share: Request(Command.INFO))
        if (reply.accepted, reply.key, reply.state) != (LAST_TAG, self._key, State.READY):
            raise CheckFailed(
                "The model came back damaged from the board's flash, which may be worn out. "
                f"{_UNCHANGED} `load` without --keep still works."
            )

    def _read_mark(self, offset: int) -> bytes:
        return self._send(_command(Opcode.READ, offset, answers=MARK_BYTES))

    def _change(self, command: Sequence[int]) -> None:
        self._send([*_command(Opcode.WRITE_ENABLE), *command])
        self._wait()

    def _wait(self) -> None:
        for _ in range(_MOST_LOOKS):
            status = self._send(_command(Opcode.READ_STATUS, answers=1))
            if status == ERASED or not status[0] & STATUS_BUSY:  # with no flash, the pin is high
                return
        raise CheckFailed(f"The board's flash stays busy. {_UNCHANGED}")

    def _send(self, words: Sequence[int]) -> bytes:
        request, width = self._request(words), self._bitstream.result_bytes
        _, reply = self._session.send(lambda share: request, result_bytes=width)
        return reply.body[::width]

    def _request(self, words: Sequence[int]) -> Request:
        payload = b"".join(word.to_bytes(2, "little") for word in words)
        answers = sum(bool(word & Transfer.ANSWER) for word in words)
        return Request(Command.START, self._key, payload, results=answers, address=TO_FLASH)


def _command(
    opcode: Opcode, offset: int | None = None, data: bytes = b"", *, answers: int = 0
) -> list[int]:
    """Its first word ends the command before it."""
    address = b"" if offset is None else offset.to_bytes(3)
    octets = [list(Opcode).index(opcode), *address, *data]
    sent = [Transfer.SELECT | octet for octet in octets]
    return [0, *sent, *[Transfer.SELECT | Transfer.ANSWER] * answers]
