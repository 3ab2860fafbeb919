"""Ctrl-C ends a command at once."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .. import atomic

_SHOW_CURSOR = b"\r\x1b[K\x1b[?25h"  # after wiping the progress bar


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """An orderly exit would wait for every thread, and one that compiles takes seconds."""
    before = signal.getsignal(signal.SIGINT)
    if before is not signal.SIG_IGN:  # as it is in a background job
        signal.signal(signal.SIGINT, _stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _stop(*_: object) -> None:
    if atomic.is_writing():  # the draft must be removed first
        raise KeyboardInterrupt
    if sys.stderr.isatty():
        os.write(2, _SHOW_CURSOR)
    os._exit(130)
