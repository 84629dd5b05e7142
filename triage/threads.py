"""Work on arrays, shared between cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 3  # NumPy and SciPy let go of Python's lock for only part of their work


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`. The items are drawn in the calling thread, where a query for them can be cancelled."""
    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        return list(threads.map(work, items))
    finally:
        threads.shutdown(cancel_futures=True)
