"""System programs that tests need."""

import os
import shutil

import pytest


def require(program):
    """Skip, with the reason shown, when a program is missing. In CI that is a failure."""
    if shutil.which(program) is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{program} is not installed")
