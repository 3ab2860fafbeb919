"""Make a command of a function, with what all the commands share."""

import atexit
import gc
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache, wraps
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

from .cluster import connected


def command(function: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is a dataclass stands for a group of options, one for each field.

    A command with a `scheduler` runs with that cluster's client as the current one.
    """
    own = signature(function).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    members = {name: signature(group).parameters for name, group in groups.items()}
    options = [
        option.replace(kind=Parameter.KEYWORD_ONLY)
        for name in own
        for option in members.get(name, {name: own[name]}).values()
    ]

    @wraps(function)
    def run(**given: Any) -> None:
        _load_library()
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in members[name]})
        with connected(given.get("scheduler")):
            function(**given)

    run.__signature__ = signature(function).replace(parameters=options)  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in options}
    return run


@cache
def _load_library() -> None:
    """Imports make many objects that never die. Seeking garbage among them would take a third of
    a small command's time, so they are kept from the collector, as is all that is left at exit."""
    gc.disable()
    import_module("..fitting", __package__)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
