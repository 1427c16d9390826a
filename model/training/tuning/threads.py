"""Work for a second core. The results are the same with or without one."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")


class Aside:
    """Jobs that nothing waits for until `finish`."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1) if numba.get_num_threads() > 1 else None
        self._jobs: list[Future[Any]] = []

    def submit(self, job: Callable[..., Any], *arguments: Any) -> None:
        if self._pool:
            self._jobs.append(self._pool.submit(job, *arguments))
        else:
            job(*arguments)

    def finish(self) -> None:
        while self._jobs:
            self._jobs.pop().result()


def prefetched(items: Iterable[Item]) -> Iterator[Item]:
    """Each item is made while the one before is in use, so the two must share nothing."""
    source, aside = iter(items), Aside()
    ready = list(islice(source, 1))
    while ready:
        item = ready.pop()
        aside.submit(ready.extend, islice(source, 1))
        yield item
        aside.finish()
