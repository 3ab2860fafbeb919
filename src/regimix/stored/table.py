"""What the sources share: choosing columns, and handing rows on as the rest of us expects them."""

from collections.abc import Hashable, Sequence
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ..data import suggestion
from .base import Stored

Key = Hashable | list[Hashable]  # one column, several, or None for an array as it is


class Table(Stored):
    """Stored rows. `table["a"]` and `table[["a", "b"]]` select columns, and read nothing."""

    def __init__(self, title: str, edges: Any, names: Sequence[Hashable], key: Key) -> None:
        self.title, self.names, self.key = title, list(names), key
        self.edges = np.unique(np.asarray(edges, np.intp))  # without empty partitions
        self.width = len(key) if isinstance(key, list) else len(names)
        if not (self.edges[-1] and self.width):
            raise ValueError(f"{title} is empty. Pass at least one row and one column.")

    def __getitem__(self, key: Key) -> Self:
        chosen = key if isinstance(key, list) else [key]
        for name in chosen or [""]:
            is_known = isinstance(name, Hashable) and name in self.names
            if not (is_known or isinstance(name, str | int | np.integer)):
                raise ValueError(
                    'Stored data selects columns only, as in table["a"] or table[["a", "b"]]. '
                    "To read some rows into memory, call table.read(slice(0, 1000))."
                )
            if not is_known:
                advice = suggestion(name, self.names)
                raise ValueError(f'{self.title} has no column "{name}". {advice}')
            if chosen.count(name) > 1:
                raise ValueError(f'Column "{name}" is asked for twice. Name it once.')
        table = copy(self)
        table.key, table.width = copy(key), len(chosen)
        return table

    @property
    def columns(self) -> list[Any]:
        """Their names, if this reads as a frame."""
        return list(self.key) if isinstance(self.key, list) else []

    def __iter__(self) -> Any:
        """Python would otherwise take the columns 0, 1, ... for rows."""
        raise ValueError(
            f"{self.title} is stored, and this needs its rows in memory. "
            "Read them first, with table.read(slice(None))."
        )

    def __repr__(self) -> str:
        shown = self.names if self.key is None else self.key
        return f"<{self.title}: {len(self):,} rows of {shown!r}>"

    def bounded(self, rows: slice) -> slice:
        first, stop, _ = rows.indices(len(self))
        return slice(first, max(first, stop))

    def touched(self, rows: slice) -> range:
        """The partitions that hold these rows. There is always one, to give the types."""
        first = min(int(np.searchsorted(self.edges, rows.start, "right")), len(self.edges) - 1)
        return range(first - 1, max(first, int(np.searchsorted(self.edges, rows.stop))))

    def sent(self, rows: slice) -> Any:
        """A task that carries its rows, for a source that only this process can reach."""
        return partial(copy, self.read(rows))


def array_columns(title: str, shape: Sequence[Any], dtype: Any) -> tuple[list[Hashable], Key]:
    """An array's fields, or else the numbers of its columns. Then the key for all of them."""
    if len(shape) not in ((1,) if dtype.names else (1, 2)):
        raise ValueError(
            f"{title} has shape {tuple(shape)}. Store a series, or a table with a row for each "
            "time. Stack several sequences, and give each row's as `sequences=`."
        )
    if any(dtype[name].shape or dtype[name].names for name in dtype.names or ()):
        raise ValueError(f"{title} has a field with several values. Store each as its own field.")
    names = list(dtype.names or range(shape[1] if len(shape) == 2 else 1))
    return names, names if dtype.names else None


def arranged(block: Any, key: Key) -> Any:
    """The columns `key` of an array's rows, in this machine's byte order."""
    if not block.dtype.isnative:
        block = block.astype(block.dtype.newbyteorder("="))
    if block.dtype.names:
        key = list(block.dtype.names) if key is None else key
        return framed({name: block[name] for name in listed(key)}, key)
    return block if key is None else (block[:, None] if block.ndim == 1 else block)[:, key]


def framed(columns: dict[Any, Any], key: Key) -> Any:
    frame = pd.DataFrame(columns, copy=False)
    return frame if isinstance(key, list) else frame[key]


def listed(key: Key) -> list[Any]:
    return key if isinstance(key, list) else [key]
