"""Independent jobs on this machine's cores or on a Dask cluster, with the same results."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import length_hint
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from eigenliquid.model.support.errors import InputError
from eigenliquid.model.support.progress import progress

_Result = TypeVar("_Result")

_PATIENCE_SECONDS = 10
_JOBS_PER_THREAD = 2  # sent ahead, so that no worker waits


@dataclass(frozen=True)
class Workers:
    """`jobs` local processes (None for one a core), unless a Dask scheduler's address is given."""

    jobs: int | None = None
    scheduler: str | None = None


def run_all(
    function: Callable[..., _Result],
    jobs: Iterable[tuple[Any, ...]],
    title: str,
    workers: Workers,
    count: int = 0,
) -> list[_Result]:
    """`function(*job)` for each job, in order, under one progress bar.

    A generator of `count` jobs is drawn on only as workers come free, which bounds memory.
    """
    count = length_hint(jobs, count)
    calls = (partial(_run_alone, function, *job) for job in jobs)
    if workers.scheduler is None:
        results = _on_processes(calls, min(workers.jobs or joblib.cpu_count(), count))
    else:
        results = _on_cluster(calls, workers.scheduler)
    return list(progress(results, title, count))


def _run_alone(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Run without notices, and with one BLAS thread, as the thread count changes rounding."""
    log = logging.getLogger("eigenliquid")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with threadpool_limits(1):
            return function(*arguments)
    finally:
        log.setLevel(level)


def _on_processes(calls: Iterable[Callable[[], _Result]], processes: int) -> Iterator[_Result]:
    with joblib.parallel_config("loky", n_jobs=max(1, processes), inner_max_num_threads=1):
        run = joblib.Parallel(return_as="generator", batch_size=1)
        try:
            yield from run(joblib.delayed(call)() for call in calls)
        except BrokenExecutor:
            raise InputError(
                "A worker process died, most likely for lack of memory. Give fewer --jobs."
            ) from None


def _on_cluster(calls: Iterable[Callable[[], _Result]], address: str) -> Iterator[_Result]:
    """Not through joblib, which would keep the work here if the cluster had only one thread."""
    with _dask_client(address) as client:
        pending: deque[Any] = deque()
        for call in calls:
            pending.append(client.submit(call, pure=False))
            while len(pending) > _JOBS_PER_THREAD * sum(client.nthreads().values()):
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


@contextmanager
def _dask_client(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install the extra, eigenliquid[dask].") from None
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address!r} has no workers.") from None
        try:
            client.run_on_scheduler(_is_installed)
            client.run(_is_installed)
        except ImportError as error:
            raise InputError(
                f"Install eigenliquid on the Dask scheduler at {address!r} and its workers: {error}"
            ) from None
        yield client


def _is_installed() -> None:
    """Sent by name, so it fails on a machine that cannot import this module."""
