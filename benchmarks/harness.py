"""Time one operation beside its peers, and measure its memory."""

import subprocess
import sys
import threading
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from regimix.kernels import memory

_BUDGET = 1.0  # seconds of repeats for each contestant, after its first run
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print("", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
ROWS = []


class Seconds(float):
    """What a contestant returns if it times itself, as one in another language must."""


@dataclass
class Race:
    """Calls that take no arguments. `check` takes our result, and asserts that it is right."""

    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    check: Callable | None = None


@dataclass
class Row:
    section: str
    name: str
    make: Callable  # (rng, folder) -> Race
    bar: float  # the least ratio that will do


def row(name, *, bar=1.0, **arguments):
    """Register `make(rng, folder, **arguments) -> Race`. Stack it for several shapes."""

    def register(make):
        section = make.__module__.rpartition(".")[2]
        place = next((n for n, old in enumerate(ROWS) if old.make.func is make), len(ROWS))
        ROWS.insert(place, Row(section, name, partial(make, **arguments), bar))
        return make

    return register


@dataclass
class Command:
    """A whole process."""

    arguments: list

    def __call__(self, *launcher):
        arguments = [*launcher, *map(str, self.arguments)]
        done = subprocess.run(
            arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert not done.returncode, done.stdout
        return done.stdout

    def peak(self):
        """Resident bytes. A child's count starts from its parent's, so a small one starts it."""
        return 1024 * int(self(sys.executable, "-c", _LAUNCHER).split()[-1])


def command(*arguments):
    return Command([sys.executable, "-m", "regimix", *arguments])


def script(code, *arguments):
    return Command([sys.executable, "-c", code, *arguments])


def run(race):
    """Our seconds, each peer's, our peak bytes, and what the check found wrong."""
    result, fault = race.ours(), None  # this also compiles
    try:
        race.check and race.check(result)
    except AssertionError as error:
        fault = " ".join(str(error).split())[:60]
    del result
    calls = {None: race.ours, **race.peers}
    times = {name: [] for name in calls}
    for name in [name for name in calls for _ in range(5)] * 5:  # a busy spell slows all alike
        if sum(times[name]) < _BUDGET:
            times[name].append(_seconds(calls[name]))
    # A peer's first run may have loaded or compiled something, so it counts only if it is alone.
    medians = {name: float(np.median(each[1:] or each)) for name, each in times.items()}
    return medians.pop(None), medians, _peak(race.ours), fault


def _seconds(call):
    began = time.perf_counter()
    result = call()
    return float(result) if isinstance(result, Seconds) else time.perf_counter() - began


def _peak(call):
    """A process's resident memory; or what a call allocates through Python, scratch included."""
    if isinstance(call, Command):
        return call.peak()
    memory._buffers = threading.local()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
