"""Run chunks on a pool of threads and hand back their results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cache
from itertools import islice
from typing import TypeVar

from ..parameters import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")


class Threads:
    """The caller cuts the work by its data alone, so results never depend on `count`."""

    def __init__(self, count: int | None = None) -> None:
        self._count = None if count is None else whole_number(count, "threads")

    @property
    def count(self) -> int:
        if self._count is None and hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return self._count or os.cpu_count() or 1

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        """Once this is used up or closed, none of its tasks is still running."""
        if len(tasks) == 1 or self.count == 1:
            yield from map(function, tasks)
            return
        pool = _pool(self.count)
        futures = deque(pool.submit(function, task) for task in tasks)
        try:
            while futures:
                if not futures[0].done():  # wake seldom, as each waking holds up a working thread
                    wait(list(islice(futures, 8)), return_when=FIRST_EXCEPTION)
                yield futures.popleft().result()
        finally:
            wait([future for future in futures if not future.cancel()])


@cache
def _pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="regimix")


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
