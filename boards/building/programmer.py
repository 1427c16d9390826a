"""Sends a bitstream to a board, with the system's openFPGALoader or the board's own program."""

import logging
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from eigenliquid.boards.families.catalogue import CHIPS
from eigenliquid.boards.plan.board import WEIGHTS_OFFSET, Board
from eigenliquid.boards.plan.catalogue import find_board
from eigenliquid.boards.tools.processes import run_program
from eigenliquid.model.support.errors import CheckFailed, InputError

_log = logging.getLogger(__name__)

_HEADER_BYTES = 4096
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
    has_weights = board.chip.single_port_rams > 0 and bitstream.stat().st_size > WEIGHTS_OFFSET
    if cable or not board.programmer:
        _send(["openFPGALoader", *_options(board, cable, keep or has_weights)], bitstream, board)
    elif has_weights and board.weights_programmer:
        _send_apart(bitstream.read_bytes(), board)
    else:
        _send(list(board.programmer), bitstream, board)


def _send_apart(content: bytes, board: Board) -> None:
    """The weights go first, since the board leaves its bootloader after the bitstream."""
    logic, weights = content[:WEIGHTS_OFFSET], content[WEIGHTS_OFFSET:]
    if len(weights) > WEIGHTS_OFFSET:
        raise InputError(
            f"The weights take {len(weights):,} bytes, and the {board.title}'s bootloader holds "
            f"{WEIGHTS_OFFSET:,}. Train a smaller model."
        )
    with tempfile.TemporaryDirectory(prefix="eigenliquid-") as scratch:
        part = Path(scratch, "part.bin")
        for command, piece in ((board.weights_programmer, weights), (board.programmer, logic)):
            part.write_bytes(piece)
            _send(list(command), part, board)


def _send(command: list[str], file: Path, board: Board) -> None:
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
        again = shlex.join([*command, "--unprotect-flash", path])
        remedy = f"Its flash is write-protected. To replace what is in it, run: {again}"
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
