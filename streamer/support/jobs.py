"""Spreading work over the cores."""

import itertools
import multiprocessing
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORTH_STARTING_WORKERS = 3.0  # seconds of work left; each worker takes one to load the models
_installed: list[Callable[[Any], Any]] = []


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _install(function: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _installed.append(function)


def _call(tasks: Sequence[Any]) -> list[Any]:
    return [_installed[0](task) for task in tasks]


def spread(
    function: Callable[[Task], Result], tasks: Sequence[Task], jobs: int | None
) -> Iterator[Result]:
    """Results in order. `function` goes to each worker once, so what it loads is loaded once.

    Without a number of `jobs`, all cores are used once the work proves long enough.
    """
    done, began = 0, time.monotonic()
    while done < len(tasks):
        seconds_left = (time.monotonic() - began) / max(1, done - 1) * (len(tasks) - done)
        workers = min(jobs or cores(), len(tasks) - done)
        if workers > 1 and (jobs or (done > 1 and seconds_left > _WORTH_STARTING_WORKERS)):
            yield from _in_workers(function, tasks[done:], workers)
            return
        yield function(tasks[done])
        if not done:  # the first task also paid for loading
            began = time.monotonic()
        done += 1


def _in_workers(
    function: Callable[[Task], Result], tasks: Sequence[Task], workers: int
) -> Iterator[Result]:
    size = max(1, min(16, len(tasks) // (20 * workers)))
    batches = (tasks[first : first + size] for first in range(0, len(tasks), size))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _install, (function,))
    try:
        running = deque(
            pool.submit(_call, batch) for batch in itertools.islice(batches, 4 * workers)
        )
        while running:
            yield from running.popleft().result()
            running.extend(pool.submit(_call, batch) for batch in itertools.islice(batches, 1))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
