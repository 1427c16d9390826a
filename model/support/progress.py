"""Progress bars on stderr. They show on a terminal only, once the command line turns them on."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_log = logging.getLogger("eigenliquid")


def progress(items: Iterable[Any] | None, title: str, total: int | None = None) -> Any:
    """A tqdm bar that appears only once the work has taken a second."""
    silent = not (_log.isEnabledFor(logging.INFO) and sys.stderr and sys.stderr.isatty())
    return tqdm(items, title, total, leave=False, delay=1, mininterval=0.5, disable=silent)
