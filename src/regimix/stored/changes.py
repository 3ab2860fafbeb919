"""A fit reads its rows many times, so it must notice if they change in between."""

import zlib
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

_LET_FINISH = "Let whatever writes it finish, or work on a copy, and open it again."


class File(NamedTuple):
    """A file as it was when we opened it. Workers on other machines see the same three."""

    path: Path
    size: int
    modified: int

    @classmethod
    def at(cls, path: Path) -> Self:
        found = path.stat()
        return cls(path.absolute(), found.st_size, found.st_mtime_ns)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around a read. A change is the news, whatever error it has led to."""
        self._check()
        try:
            yield
        finally:
            self._check()

    def _check(self) -> None:
        with readable(self.path):
            now = self.at(self.path)
        if now != self:
            raise changed(str(self.path))


class Checksums:
    """For a source that has no one file to watch: the same rows must come out the same."""

    def __init__(self, title: str, remedy: str = _LET_FINISH) -> None:
        self._title, self._remedy = title, remedy
        self._seen: dict[Hashable, list[int]] = {}

    def checked(self, piece: Any, rows: slice, key: Any) -> Any:
        is_frame = isinstance(piece, pd.DataFrame)
        sums = [_checksum(c) for _, c in piece.items()] if is_frame else [_checksum(piece)]
        if self._seen.setdefault((rows.start, rows.stop, repr(key)), sums) != sums:
            raise changed(self._title, self._remedy)
        return piece


def changed(title: str, remedy: str = _LET_FINISH) -> ValueError:
    return ValueError(f"{title} changed while it was in use. {remedy}")


@contextmanager
def readable(source: Path | str) -> Iterator[None]:
    """Around a library's work on a file, in which damage raises anything."""
    try:
        yield
    except MemoryError:
        raise
    except FileNotFoundError:
        raise ValueError(
            f"Cannot read {source}: there is no such file. Check the path. "
            "On a cluster, every worker must see it at this path."
        ) from None
    except Exception as error:
        reason = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise ValueError(
            f"Cannot read {source} ({reason:.200}). If it is damaged or cut short, save it again."
        ) from None


def _checksum(column: Any) -> int:
    values = np.asarray(column)
    if values.dtype.kind not in "biufmM":
        values = pd.util.hash_array(values.astype(object).ravel())
    return zlib.crc32(np.ascontiguousarray(values).view(np.uint8).data)
