"""Events in the commands: read their times, and decode or simulate them with a saved fit."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from . import fitting, options

if TYPE_CHECKING:
    import pandas as pd

    from ..fitting.mmpp import MMPPFit


class Rows(NamedTuple):
    times: "pd.Index"
    ids: "pd.Series | None"
    written: list["pd.Series"]  # the columns as the file has them


def read(
    file: Path,
    reading: options.Reading,
    time: str | None,
    ids: str | None,
    keep: Sequence[str] = (),
) -> Rows:
    """With no name for the `time` column, it is the file's only other one."""
    from ..io import categories, parse_times, read_columns

    if time and time == ids:
        raise ValueError(f'Column "{time}" is asked for twice. Name it once.')
    frame, notes = read_columns(
        file,
        labels=[name for name in (time, ids) if name],
        copied=keep,
        only=None if time else "labels",
        skip_empty_rows=True,
        decimal=reading.decimal,
        missing=reading.missing,
        sheet=reading.sheet,
        encoding=reading.encoding,
        separator=reading.separator,
    )
    rows = Rows(
        parse_times(frame[time or frame.columns[0]], reading.date_order, reading.decimal, notes),
        categories(frame[ids], notes, reading.missing) if ids else None,
        [values for _, values in frame.items()],
    )
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    return rows


def decoded(
    fit: "MMPPFit",
    file: Path,
    reading: options.Reading,
    time: Sequence[str],
    sequence: str | None,
    keep: Sequence[str],
    threads: int | None,
) -> tuple[list["pd.Series"], dict[str, Any], dict[str, Any]]:
    """The file's columns, the states' columns, and the facts for JSON."""
    if len(time) > 1:
        raise ValueError("A fit to events has one column, of times. Name it once.")
    saved = (None if name is None else str(name) for name in (*fit.columns, fit.sequence_column))
    name, ids = saved
    reading = replace(reading, missing=[*fit.missing_codes, *reading.missing])
    rows = read(
        file, reading, time[0] if time else name, ids if sequence is None else sequence, keep
    )
    model = fit.model
    events = model._events(rows.times, {"sequences": rows.ids, "ties": fit.ties})
    fitting.say("Note", events.notes)
    made = {"state": model.decode(events, threads=threads)}
    made |= {f"p{j}": p for j, p in enumerate(model.smooth(events, threads=threads).T)}
    return rows.written, made, {"loglik": model.loglik(events, threads=threads), "n": len(events)}


def simulate(fit: "MMPPFit", n: int, seed: int, out: Path | None, as_json: bool) -> None:
    import pandas as pd

    from .tables import write_table

    times, states = fit.model.simulate(n, seed)
    given = [pd.Series(times, name="time" if fit.columns[0] is None else str(fit.columns[0]))]
    if fit.sequence_column is not None:  # `decode` will look for it
        given.insert(0, pd.Series(1, range(n), name=str(fit.sequence_column)))
    if fit.model.unit:
        fitting.say("Note", [f"The times are {fit.model.unit}s since the first event."])
    write_table(given, {"state": states}, out, as_json, n=n)


def refuse(**given: Any) -> None:
    for name in (name for name, value in given.items() if value is not None):
        raise ValueError(f"--{name} does not apply to a fit to events. Leave it out.")
