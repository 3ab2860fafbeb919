"""Read a command's columns from its file, each in its role."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ..io import categories, parse_times, read_columns
from ..io.streamed import as_labels, as_numbers, stream_columns
from . import options
from .options import Reading
from .output import say
from .table import Table, Wanted


def read_table(
    path: Path,
    wanted: list[Wanted],
    reading: Reading,
    *,
    ids: str | None = None,
    labels: str | None = None,
    time: str | None = None,
    trials: str | None = None,
    exposure: str | None = None,
    keep: Sequence[str] = (),
    covariates: Mapping[str, Sequence[Hashable] | None] | None = None,
    optional: bool = False,
    stream: Literal["never", "large", "always"] = "never",
) -> Table:
    """Read the columns that are named, and print a note for each guess.

    Each of the `covariates` has its levels if it is known to hold labels, and otherwise None.
    If they are `optional`, the file may lack the `ids` and the `time`.
    `stream` says which .npy, Parquet and Zarr data to leave on disk, if the roles allow it.
    """
    kinds = covariates or {}
    names = [column.name for column in wanted if column.name is not None]
    further, steady = _sizes(trials=trials, exposure=exposure)
    # Groups may be known by their labels, so those two roles can share a column.
    asked = [*names, *further.values(), *filter(None, [time, *dict.fromkeys([ids, labels])])]
    require_distinct(asked)
    if stream != "never" and not (time or kinds or reading.sheet):
        roles = wanted, ids, labels, further, keep
        if streamed := _streamed(path, stream == "always", reading.codes, *roles):
            return streamed._replace(steady=steady)
    numeric = [c.name for c in wanted if c.name is not None and not c.categorical]
    numeric += further.values()
    frame, notes = read_cells(
        path,
        reading,
        numbers=numeric,
        labels=[name for name in [*asked, *filter(kinds.get, kinds)] if name not in numeric],
        either=list(kinds),
        copied=keep,
        optional=[name for name in (ids, time) if optional and name and name not in kinds],
        only=None if names or not wanted else "labels" if wanted[0].categorical else "numbers",
        skip_empty_rows=bool(ids or time),  # a time step would have its id and its time
    )
    ids, time = (name if name in frame else None for name in (ids, time))
    y = frame[names or frame.columns[: len(wanted)]].copy()
    for name, column in zip(y, wanted, strict=True):
        if column.categorical:
            y[name] = categories(y[name], notes, reading.codes, column.levels)
    data = {name: y[name] if name in y else frame[name] for name in kinds}
    for name, cells in data.items():
        if cells.dtype.kind != "f" and name not in y:
            data[name] = _covariate(categories(cells, notes, reading.codes, kinds[name]))
    table = Table(
        y,
        categories(frame[ids], notes, reading.codes) if ids else None,
        # Unknown labels are expected, so NA is one without asking.
        categories(frame[labels], notes, reading.codes, levels=()) if labels else None,
        parse_times(frame[time], reading.date_order, reading.decimal, notes) if time else None,
        {role: frame[name] for role, name in further.items()},
        steady,
        [frame[name] for name in dict.fromkeys([time, *keep, ids]) if name and name not in y],
        pd.DataFrame(data) if data else None,
    )
    say("Note", notes)
    return table


def read_cells(path: Path, reading: Reading, **roles: Any) -> tuple[pd.DataFrame, list[str]]:
    """`read_columns`, with the command's options."""
    form = {name: getattr(reading, name) for name in ("decimal", "sheet", "encoding", "separator")}
    return read_columns(path, missing=reading.codes, **form, **roles)


def require_distinct(names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f'Column "{name}" is asked for twice. Name it once.')


def _sizes(**given: str | None) -> tuple[dict[str, str], dict[str, float]]:
    """The roles that name a column, and those that are one number."""
    texts = {role: text for role, text in given.items() if text}
    found = {role: options.numbers(text) or [] for role, text in texts.items()}
    steady = {role: values[0] for role, values in found.items() if len(values) == 1}
    return {role: name for role, name in texts.items() if role not in steady}, steady


def _streamed(
    path: Path,
    any_size: bool,
    missing: Sequence[str],
    wanted: list[Wanted],
    ids: str | None,
    labels: str | None,
    numbers: Mapping[str, str],
    keep: Sequence[str],
) -> Table | None:
    notes: list[str] = []
    names = [column.name for column in wanted if column.name is not None]
    named = [*dict.fromkeys(filter(None, [*names, *numbers.values(), ids, labels, *keep]))]
    if (frame := stream_columns(path, named, not names, notes, any_size)) is None:
        return None
    fitted = dict(zip(names or frame, wanted, strict=False))
    numeric = [*(name for name in fitted if not fitted[name].categorical), *numbers.values()]
    forms = {name: as_numbers(frame[name], missing) for name in numeric}
    if not all(forms.values()):
        return None

    def labelled(name: str, levels: Any = None) -> Any:
        return as_labels(frame[name], notes, missing, levels)

    table = Table(
        frame.converted({n: forms.get(n) or labelled(n, c.levels) for n, c in fitted.items()}),
        frame.converted({ids: labelled(ids)})[ids] if ids else None,
        frame.converted({labels: labelled(labels, ())})[labels] if labels else None,
        None,
        {role: frame.converted({name: forms[name]})[name] for role, name in numbers.items()},
        {},
        [frame[name] for name in dict.fromkeys([*keep, ids]) if name and name not in fitted],
    )
    say("Note", dict.fromkeys(notes))
    return table


def _covariate(labels: pd.Series) -> pd.Series:
    """Labels, unless they are the truth values that other programs write."""
    truth = {"true": 1.0, "false": 0.0}
    is_truth = all(str(label).lower() in truth for label in labels.dropna().unique())
    return labels.astype(str).str.lower().map(truth) if is_truth else labels
