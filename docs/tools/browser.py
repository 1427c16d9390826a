"""Headless Chromium and a running `eigenliquid view`, for pictures, tests and the benchmark."""

import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

CHROMIUM = next(filter(shutil.which, ("chromium-browser", "google-chrome")), "chromium")
_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium(microphone: Path | None = None) -> Iterator[Browser]:
    """Its microphone plays a WAV file, over and over. A context must grant the permission."""
    fake = "--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}"
    with sync_playwright() as playwright:
        path, flags = (
            shutil.which(CHROMIUM),
            ["--disable-gpu", *_OFFLINE, *(fake if microphone else ())],
        )
        with playwright.chromium.launch(executable_path=path, args=flags) as browser:
            yield browser


@contextmanager
def viewing(*arguments: object) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """The page's address, and the process that serves it. Ctrl-C ends that."""
    program = "from eigenliquid.scripts.cli import main; main()"
    command = [sys.executable, "-c", program, "-q", "view", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], process
        finally:
            process.send_signal(signal.SIGINT)
