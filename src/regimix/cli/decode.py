"""`regimix decode`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import options, output

if TYPE_CHECKING:
    from ..fitting import Fit


@options.reads
def decode(
    model: options.ModelFile,
    file: options.DataFile,
    *,
    column: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="The columns in the fit's order, if their names differ here."),
    ] = None,
    sequence: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help='The column that tells separate series apart: by default the fit\'s, or "" for '
            "one series.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column to copy to the output, such as a date. Repeatable."),
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    threads: options.Threads = None,
    reading: options.Reading,
) -> None:
    """Find the hidden state behind each row of a file.

    Writes CSV with a row for each of the file's. The column "state" is the most probable path
    (Viterbi's), and "p0", "p1", ... are each state's probability, given the whole series.

    \b
    Example:
      regimix decode fit.json earthquakes.csv --keep year --out states.csv
    """
    from ..fitting import load
    from ..io import AbsentColumnError
    from .reading import Wanted, read_table

    output.check_destination(out, model, file)
    fit = load(model)
    names: list[Any] = column or [None if name is None else str(name) for name in fit.columns]
    if len(names) != len(fit.columns) or (len(names) > 1 and None in names):
        raise ValueError(f"The fit has {len(fit.columns)} column(s). Name each with --column.")
    wanted = [
        Wanted(n, bool(levels), levels) for n, levels in zip(names, _levels(fit), strict=True)
    ]
    inherited = sequence is None and fit.sequence_column is not None
    sequence = str(fit.sequence_column) if inherited else sequence
    reading = replace(reading, missing=[*fit.missing_codes, *reading.missing])
    try:
        table = read_table(file, wanted, reading, ids=sequence, keep=keep or ())
    except AbsentColumnError as error:
        if not (inherited and error.column == sequence):
            raise
        advice = 'Name the sequence ids with --sequence, or pass --sequence "" for one series.'
        raise ValueError(f"{error} {advice}") from None

    y = table.y.set_axis(list(fit.model.emission.columns or table.y), axis=1)
    how: dict[str, Any] = {"sequences": table.ids, "threads": threads}
    made = {"state": fit.model.decode(y, **how)}
    made |= {f"p{state}": values for state, values in fit.model.smooth(y, **how).items()}
    facts = {"loglik": fit.model.loglik(y, **how), "n": len(y)} if as_json else {}
    given = [*table.kept, *(values for _, values in table.y.items())]
    output.write_table(given, made, out, as_json, **facts)


def _levels(fit: "Fit") -> list[Any]:
    """For each of the fit's columns, its labels, or None if it holds numbers."""
    parts = fit.model.emission.parts()
    return [getattr(part, "levels", None) for part in parts for _ in range(part.n_columns)]
