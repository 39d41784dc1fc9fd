"""Run slow calls side by side."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Iterable[T], *, workers: int = 8) -> list[R]:
    """Results in the items' order. On an error or Ctrl-C, work that has not started never does."""
    todo = list(items)
    if len(todo) < 2 or workers < 2:
        return [work(item) for item in todo]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(work, todo))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
