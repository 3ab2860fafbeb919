"""Read a command's observations and sequence ids from its file."""

import sys
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..io import categories, read_columns


class Wanted(NamedTuple):
    name: str | None  # None stands for the file's only column
    categorical: bool
    levels: Sequence[Hashable] | None = None


class Table(NamedTuple):
    y: pd.DataFrame
    sequences: pd.Series | None
    kept: list[pd.Series]


def read_table(
    path: Path,
    wanted: list[Wanted],
    sequence: str | None,
    missing: list[str] | None,
    decimal: str | None,
    keep: Sequence[str] = (),
) -> Table:
    names = [column.name for column in wanted if column.name is not None]
    ids = [sequence] if sequence else []
    for name in names:
        if [*names, *ids].count(name) > 1:
            raise ValueError(f'Column "{name}" is asked for twice. Name it once.')
    numbers = [c.name for c in wanted if c.name is not None and not c.categorical]
    only: Any = None if names else "labels" if wanted[0].categorical else "numbers"
    frame, notes = read_columns(
        path,
        numbers=numbers,
        labels=[name for name in [*names, *ids, *keep] if name not in numbers],
        decimal=decimal,
        missing=missing or (),
        only=only,
    )
    y = frame[names or frame.columns[:1]].copy()
    for name, column in zip(y, wanted, strict=True):
        if column.categorical:
            y[name] = categories(y[name], notes, missing or (), column.levels)
    sequences = categories(frame[sequence], notes, missing or ()) if sequence else None
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    kept = [frame[name] for name in dict.fromkeys([*keep, *ids]) if name not in y]
    return Table(y, sequences, kept)
