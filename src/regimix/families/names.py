"""Find a family by its name. Defining a family's class is enough to enter it here."""

import re
from typing import Any

from ..data import suggestion

_BY_NAME: dict[str, Any] = {}
_BY_PREFIX: dict[str, Any] = {}  # families that wrap another, and put a word before its name


def register(kind: Any) -> None:
    if "prefix" in vars(kind):
        _BY_PREFIX[_letters(kind.prefix)] = kind
    if "name" in vars(kind):
        known = _BY_NAME.get(_letters(kind.name), kind)
        if known is not kind and known.__module__.startswith(f"{__package__}."):
            raise ValueError(f'regimix has a family "{known.name}". Give yours another name.')
        _BY_NAME[_letters(kind.name)] = kind


def named(name: str) -> Any:
    """Case, spaces, hyphens and underscores do not matter."""
    for prefix, wrapper in _BY_PREFIX.items():
        if wrapped := re.fullmatch(f"{prefix}(.+)", _letters(name)):
            return wrapper.of(named(wrapped[1]))
    if _letters(name) not in _BY_NAME:
        choices = sorted({kind.name for kind in _BY_NAME.values()} - {"independent"})
        raise ValueError(
            f'There is no family "{name}". {suggestion(name, choices)} '
            "If it is your own, define its class first."
        )
    return _BY_NAME[_letters(name)]


def taking(size: str) -> list[str]:
    """The names of the families that take "trials" or "exposure"."""
    return [kind.name for kind in _BY_NAME.values() if kind.takes == size]


def _letters(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.lower())
