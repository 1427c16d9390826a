"""Sends a bitstream to a board, with the system's openFPGALoader or the board's own program."""

import logging
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from eigenliquid.boards.families.catalogue import CHIPS
from eigenliquid.boards.plan.board import Board
from eigenliquid.boards.plan.catalogue import find_board
from eigenliquid.boards.tools.processes import run_program
from eigenliquid.model.contract.flash_slots import ERASED
from eigenliquid.model.support.errors import CheckFailed, InputError

_log = logging.getLogger(__name__)

_HEADER_BYTES = 4096
_ZONE_BYTES = 1 << 17  # that a bootloader takes at once, where it takes the weights apart
_SOURCES = {
    "openFPGALoader": "`sudo apt install openfpgaloader` or `brew install openfpgaloader`",
    "dfu-util": "`sudo apt install dfu-util` or `brew install dfu-util`",
}

_GONE_AT_RESET = 251  # dfu-util's status if the board has restarted before it is reset

# openFPGALoader exits 0 after each of these.
_PROTECTED = "block protection is set"
_FAILED = re.compile(rf"^.*(\bfail\b|verification failed|{_PROTECTED}).*", re.I | re.M)


def flash(
    bitstream: str | Path, board: str | Board, *, cable: str | None = None, keep: bool = False
) -> None:
    """Program a board. With `keep`, any board holds the bitstream when its power is off."""
    bitstream, board = Path(bitstream).resolve(), find_board(board)
    _check_made_for(bitstream, board)
    content, chip = bitstream.read_bytes(), board.chip
    data = chip.flash_data(content)
    if cable or not board.programmer:
        in_flash = keep or (bool(data) and chip.always_in_flash)
        command = ["openFPGALoader", *_options(board, cable, in_flash)]
        if keep and data and not chip.always_in_flash and board.flash_data_at:
            _send_part(
                [*command, *chip.data_loader, f"--offset={board.flash_data_at}"], data, board
            )
        _send(command, bitstream, board)
    elif data and board.weights_programmer:
        if (needed := len(data.rstrip(ERASED))) >= _ZONE_BYTES:
            raise InputError(
                f"The weights take {needed:,} bytes, and the {board.title}'s bootloader holds "
                f"{_ZONE_BYTES:,}. Train a smaller model."
            )
        # The weights go first, since the board leaves its bootloader after the bitstream.
        _send_part(list(board.weights_programmer), data[:_ZONE_BYTES], board)
        _send_part(list(board.programmer), content[: chip.bitstream_room], board)
    else:
        _send(list(board.programmer), bitstream, board)


def _send_part(command: list[str], content: bytes, board: Board) -> None:
    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        part = Path(scratch, "part.bin")
        part.write_bytes(content)
        _send(command, part, board, whole=False)


def _send(command: list[str], file: Path, board: Board, *, whole: bool = True) -> None:
    name, path = command[0], str(file)
    program = shutil.which(name)
    if program is None:
        source = f"with {_SOURCES[name]}" if name in _SOURCES else "from the board's maker"
        raise InputError(f"{name} is not installed. Get it {source}.")
    status, output = run_program(
        [program, *command[1:], path], advice="Plug the board in again", watch=_pass_on
    )
    # Colour codes would hide a word's edges, and the file's name may hold any word.
    said = re.sub(r"\x1b\[[\d;]*m", "", output.replace(path, ""))
    failed = _FAILED.search(said)
    if not failed and (not status or (status == _GONE_AT_RESET and "Done!" in said)):
        return
    if _PROTECTED in said:
        again = shlex.join([*command, "--unprotect-flash", *[path] * whole])
        remedy = f"Its flash is write-protected. To lift that, run: {again}"
    elif board.bootloader and "--cable" not in command:
        remedy = f"{board.bootloader}, and check that you have permission to use the device."
    else:
        remedy = "Check the USB cable, --board, and that you have permission to use the device."
    reason = failed[0].strip() if failed else f"exit status {status}"
    raise CheckFailed(f"{name} could not program the {board.title} ({reason}). {remedy}")


def _options(board: Board, cable: str | None, keep: bool) -> list[str]:
    options = dict(zip(board.loader[::2], board.loader[1::2], strict=True))
    if cable and board.bootloader:
        if keep or board.chip.always_in_flash:
            raise InputError(
                f"Writing the {board.title}'s flash through --cable would overwrite its "
                "bootloader. Leave out --cable and --keep: the bootloader keeps what it is sent."
            )
        options.clear()  # given the board's name, openFPGALoader would ignore the cable
    if cable:
        options["--cable"] = cable
    if not options:
        raise InputError(
            f"The {board.title} has no programmer of its own. Name yours with --cable; "
            "`openFPGALoader --list-cables` lists them."
        )
    words = [word for option in options.items() for word in option]
    return [*words, "--write-flash"] if keep and not board.bootloader else words


def _pass_on(printed: str) -> None:
    """Its progress is a notice, not a result."""
    if printed.strip():
        _log.info("%s", printed.strip())


def _check_made_for(bitstream: Path, board: Board) -> None:
    with bitstream.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not board.chip.takes(header):
        instead = [f" It is for the {chip.device}." for chip in CHIPS if chip.takes(header)]
        raise InputError(
            f"{bitstream} is not a bitstream for the {board.title}'s {board.device}."
            + "".join(instead[:1])
        )
