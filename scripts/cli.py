"""The `eigenliquid` program: its list of commands, and how errors become exit codes."""

import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from eigenliquid.model.support.errors import CheckFailed, InputError

# Each is the `command` of the module of that name in `commands`.
_COMMANDS = (
    "run",
    "train",
    "predict",
    "evaluate",
    "detect",
    "view",
    "calibrate",
    "adapt",
    "teach",
    "cosim",
    "export",
    "build",
    "estimate",
    "boards",
    "flash",
    "load",
    "record",
    "demo",
    "selftest",
    "emulate",
    "pretrain",
    "sweep",
    "reproduce",
    "verify",
)


class _BadInput(click.ClickException):
    exit_code = 2


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return importlib.import_module(f"eigenliquid.scripts.commands.{cmd_name}").command

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with _exit_codes():  # --help prints from here
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_codes():
            return super().invoke(ctx)


@contextmanager
def _exit_codes() -> Iterator[None]:
    if sys.stdout is None:
        raise _BadInput("Standard output is closed. Send it to a file, or to /dev/null.")
    try:
        yield
        sys.stdout.flush()
    except InputError as error:
        raise _BadInput(str(error)) from None
    except CheckFailed as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly when a reader such as `head` leaves
    except OSError as error:
        _drop_unwritten_output()
        path = error.filename2 or error.filename
        raise _BadInput(f"{path}: {error.strerror}." if path else str(error)) from None


def _drop_unwritten_output() -> None:
    """Python would try once more to write it at exit, and print an exception."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


@click.group("eigenliquid", cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="eigenliquid")
@click.option("-q", "--quiet", is_flag=True, help="Show warnings only: no notices or progress.")
def main(quiet: bool) -> None:
    """Labelled data in, a verified FPGA bitstream out.

    Exit codes: 0 success, 1 a failed check (mismatch, timing, fit), 2 bad input.
    """
    log = logging.getLogger("eigenliquid")
    log.handlers = [_Notices()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    log.propagate = False
    atexit.register(gc.freeze)  # a last collection would take a tenth of a short command
