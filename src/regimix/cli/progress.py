"""A progress bar on a terminal, for work that turns out to be long."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DELAY = 0.3  # seconds


@contextmanager
def working() -> Iterator[Callable[[str, float], None] | None]:
    """Gives a fit's `progress`. Its warnings are shown with the result instead of being raised."""
    from ..fitting import FitWarning

    with progress_bar() as progress, warnings.catch_warnings(action="ignore", category=FitWarning):
        yield progress


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None] | None]:
    """Gives a function of the current task and the share done, or None if nobody would see it."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.SpinnerColumn(),
        "{task.description}",
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    task = bar.add_task("Starting", total=1.0)
    timer = threading.Timer(_DELAY, bar.start)
    timer.start()
    try:
        yield lambda doing, share: bar.update(task, description=doing, completed=share)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
