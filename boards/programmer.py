"""Sends a bitstream to a board with the system's openFPGALoader."""

import shutil
import subprocess
from pathlib import Path

from eigenliquid.boards.catalogue import Board, find_board
from eigenliquid.model.support.errors import CheckFailed, InputError

_ICE40_SYNC_WORD = bytes.fromhex("7eaa997e")
_HEADER_BYTES = 512
_STDERR = 2


def flash(
    bitstream: str | Path, board: str | Board, *, cable: str | None = None, keep: bool = False
) -> None:
    """Program a board. With `keep`, an ECP5 board holds the bitstream when its power is off."""
    bitstream, board = Path(bitstream), find_board(board)
    _check_made_for(bitstream, board)
    options = dict(zip(board.loader[::2], board.loader[1::2], strict=True))
    if cable:
        options["--cable"] = cable
    if not options:
        raise InputError(
            f"The {board.title} has no programmer of its own. Name yours with --cable; "
            "`openFPGALoader --list-cables` lists them."
        )
    program = shutil.which("openFPGALoader")
    if program is None:
        raise InputError(
            "openFPGALoader is not installed. Get it with `sudo apt install openfpgaloader` "
            "or `brew install openfpgaloader`."
        )
    command = [program, *(word for option in options.items() for word in option)]
    if keep:
        command.append("--write-flash")
    # Its progress is a notice, not a result.
    status = subprocess.run([*command, bitstream.resolve()], stdout=_STDERR).returncode
    if status:
        raise CheckFailed(
            f"openFPGALoader could not program the {board.title} (exit status {status}). "
            "Check the USB cable, and that you have permission to use the device."
        )


def _check_made_for(bitstream: Path, board: Board) -> None:
    with bitstream.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    mark = _ICE40_SYNC_WORD if board.chip.family == "ice40" else f"Part: {board.device}".encode()
    if mark not in header:
        raise InputError(f"{bitstream} is not a bitstream for the {board.title}'s {board.device}.")
