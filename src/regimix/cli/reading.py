"""Read a command's columns from its file, each in its role."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..io import categories, parse_times, read_columns
from .options import Reading


class Wanted(NamedTuple):
    """A column of observations."""

    name: str | None  # None stands for the file's only column that has no other role
    categorical: bool
    levels: Sequence[Hashable] | None = None


class Table(NamedTuple):
    """The file's rows, in the file's order."""

    y: pd.DataFrame
    ids: pd.Series | None
    labels: pd.Series | None  # None where a row's label is unknown
    times: pd.Index | None
    numbers: dict[str, pd.Series]  # by role, such as "trials"
    kept: list[pd.Series]  # to copy to the output, as they are written
    data: pd.DataFrame | None = None  # the covariates


def read_table(
    path: Path,
    wanted: list[Wanted],
    reading: Reading,
    *,
    ids: str | None = None,
    labels: str | None = None,
    time: str | None = None,
    numbers: Mapping[str, str | None] | None = None,
    keep: Sequence[str] = (),
    covariates: Mapping[str, Sequence[Hashable] | None] | None = None,
    optional: bool = False,
) -> Table:
    """Read the columns that are named, and print a note for each guess.

    Each of the `covariates` has its levels if it is known to hold labels, and otherwise None.
    If they are `optional`, the file may lack the `ids` and the `time`.
    """
    kinds = covariates or {}
    names = [column.name for column in wanted if column.name is not None]
    further = {role: name for role, name in (numbers or {}).items() if name}
    # Groups may be known by their labels, so those two roles can share a column.
    asked = [*names, *further.values(), *filter(None, [time, *dict.fromkeys([ids, labels])])]
    for name in asked:
        if asked.count(name) > 1:
            raise ValueError(f'Column "{name}" is asked for twice. Name it once.')
    numeric = [c.name for c in wanted if c.name is not None and not c.categorical]
    numeric += further.values()
    frame, notes = read_columns(
        path,
        numbers=numeric,
        labels=[name for name in [*asked, *filter(kinds.get, kinds)] if name not in numeric],
        either=list(kinds),
        copied=keep,
        optional=[name for name in (ids, time) if optional and name and name not in kinds],
        only=None if names or not wanted else "labels" if wanted[0].categorical else "numbers",
        skip_empty_rows=bool(ids or time),  # a time step would have its id and its time
        decimal=reading.decimal,
        missing=reading.missing,
        sheet=reading.sheet,
        encoding=reading.encoding,
        separator=reading.separator,
    )
    ids, time = (name if name in frame else None for name in (ids, time))
    y = frame[names or frame.columns[: len(wanted)]].copy()
    for name, column in zip(y, wanted, strict=True):
        if column.categorical:
            y[name] = categories(y[name], notes, reading.missing, column.levels)
    data = {name: y[name] if name in y else frame[name] for name in kinds}
    for name, cells in data.items():
        if cells.dtype.kind != "f" and name not in y:
            data[name] = _covariate(categories(cells, notes, reading.missing, kinds[name]))
    table = Table(
        y,
        categories(frame[ids], notes, reading.missing) if ids else None,
        # Unknown labels are expected, so NA is one without asking.
        categories(frame[labels], notes, reading.missing, levels=()) if labels else None,
        parse_times(frame[time], reading.date_order, reading.decimal, notes) if time else None,
        {role: frame[name] for role, name in further.items()},
        [frame[name] for name in dict.fromkeys([time, *keep, ids]) if name and name not in y],
        pd.DataFrame(data) if data else None,
    )
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    return table


def _covariate(labels: pd.Series) -> pd.Series:
    """Labels, unless they are the truth values that other programs write."""
    truth = {"true": 1.0, "false": 0.0}
    is_truth = all(str(label).lower() in truth for label in labels.dropna().unique())
    return labels.astype(str).str.lower().map(truth) if is_truth else labels
