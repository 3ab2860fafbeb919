"""Load the library once a command is sure to need it."""

import atexit
import gc
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any


def with_library(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        _load()
        command(**options)

    return run


@cache
def _load() -> None:
    """Imports make many objects that never die. Seeking garbage among them takes a third of a
    small command's time, so they are kept from the collector, and so is what is left at exit."""
    gc.disable()
    import_module("..fitting", __package__)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
