"""Run chunks on a pool of threads and hand back their results in order."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from ..parameters import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")


class Threads:
    """The caller cuts the work by its data alone, so results never depend on `count`."""

    def __init__(self, count: int | None = None) -> None:
        if count is None:
            count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
            count = count or os.cpu_count() or 1
        self.count = whole_number(count, "threads")

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        if self.count == 1 or len(tasks) == 1:
            return map(function, tasks)
        return _pool(self.count).map(function, tasks)


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="regimix")


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
