from typing import Any

from .base import Stored


def as_stored(data: Any) -> Stored | None:
    return data if isinstance(data, Stored) else None


def scan(path: Any) -> Stored:
    raise NotImplementedError
