"""Events in the commands: read their times, and decode or simulate them with a saved fit."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from . import options, output, saved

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
    from ..io import categories, parse_times
    from .reading import read_cells, require_distinct

    require_distinct(named := [name for name in (time, ids) if name])
    only = None if time else "labels"
    frame, notes = read_cells(
        file, reading, labels=named, copied=keep, only=only, skip_empty_rows=True
    )
    rows = Rows(
        parse_times(frame[time or frame.columns[0]], reading.date_order, reading.decimal, notes),
        categories(frame[ids], notes, reading.codes) if ids else None,
        [values for _, values in frame.items()],
    )
    output.say("Note", notes)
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
    from .writing import state_columns

    if len(time) > 1:
        raise ValueError("A fit to events has one column, of times. Name it once.")
    name, ids = map(saved.name_of, (*fit.columns, fit.sequence_column))
    reading = reading.with_codes(fit.missing_codes)
    rows = read(
        file, reading, time[0] if time else name, ids if sequence is None else sequence, keep
    )
    model = fit.model
    events = model._events(rows.times, {"sequences": rows.ids, "ties": fit.ties})
    output.say("Note", events.notes)
    made = state_columns(
        model.decode(events, threads=threads), model.smooth(events, threads=threads)
    )
    return rows.written, made, {"loglik": model.loglik(events, threads=threads), "n": len(events)}


def simulate(fit: "MMPPFit", n: int, seed: int, out: Path | None, as_json: bool) -> None:
    import pandas as pd

    from .writing import write_table

    times, states = fit.model.simulate(n, seed)
    given = [pd.Series(times, name="time" if fit.columns[0] is None else str(fit.columns[0]))]
    if fit.sequence_column is not None:  # `decode` will look for it
        given.insert(0, pd.Series(1, range(n), name=str(fit.sequence_column)))
    if fit.model.unit:
        output.say("Note", [f"The times are {fit.model.unit}s since the first event."])
    write_table(given, {"state": states}, out, as_json, n=n)


def refuse(**given: Any) -> None:
    for name in (name for name, value in given.items() if value is not None):
        raise ValueError(f"--{name} does not apply to a fit to events. Leave it out.")
