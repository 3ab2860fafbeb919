"""What every source of stored rows offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..arrays import Integers


class Origin(NamedTuple):
    """What results need to know of stored data."""

    paths: Sequence[Path]  # which they must not be written over
    partitions: tuple[int, ...]  # their lengths, if they are to be a Dask array


class Stored(ABC):
    """A table or one column, read a run of rows at a time. It pickles without its rows."""

    edges: Integers  # of its partitions, from 0 to the number of rows
    width: int  # the number of columns
    is_mapped = False  # whether reading all the rows takes no memory
    paths: Sequence[Path] = ()  # the files or folders that it is read from, where known
    partitions: tuple[int, ...] = ()  # a Dask collection's lengths, with any empty ones

    def __len__(self) -> int:
        return int(self.edges[-1])

    @abstractmethod
    def read(self, rows: slice) -> Any:
        """An array, a series or a frame, in the stored type. Threads call this at once."""

    def task(self, rows: slice) -> Any:
        """What a cluster runs to get these rows: a function, or a Dask collection."""
        return partial(self.read, rows)
