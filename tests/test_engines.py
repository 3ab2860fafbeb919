"""The thread pool."""

import threading
import time

from regimix.engines import Threads


def test_results_come_in_order():
    assert list(Threads(3).map(lambda n: time.sleep(-n % 3 / 500) or n, range(30))) == [*range(30)]


def test_closing_waits_for_running_tasks_and_drops_the_rest():
    started, ended, late = [], [], threading.Event()

    def task(n):
        started.append(n)
        if n >= 8:
            late.set()
            time.sleep(0.1)
        ended.append(n)

    results = Threads(2).map(task, range(1000))
    next(results)
    late.wait()
    results.close()
    assert sorted(started) == sorted(ended)
    assert len(started) < 1000
