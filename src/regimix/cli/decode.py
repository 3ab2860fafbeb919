"""`regimix decode`."""

from typing import Annotated

from typer import Option

from . import events, options, output, series


@options.reads
def decode(
    model: options.ModelFile,
    file: options.DataFile,
    *,
    column: series.Renamed = None,
    sequence: series.SequenceIds = None,
    time: options.Time = None,
    step: series.Step = None,
    trials: options.Trials = None,
    exposure: options.Exposure = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Another column to copy to the output. Repeatable."),
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    threads: options.Threads = None,
    reading: options.Reading,
) -> None:
    """Find the hidden state behind each row of a file.

    Writes CSV with a row for each of the file's. The column "state" is the most probable path
    (Viterbi's), and "p0", "p1", ... are each state's probability, given the whole series.
    The file is read as the fit's was: name a column only if it differs here, or "" for none.

    \b
    Example:
      regimix decode fit.json earthquakes.csv --keep year --out states.csv
    """
    output.check_destination(out, model, file)
    fit = series.load(model, "mmpp")
    if fit.model.kind == "mmpp":
        events.refuse(step=step, trials=trials, exposure=exposure)
        names = [*filter(None, [time]), *(column or ())]
        given, made, facts = events.decoded(
            fit, file, reading, names, sequence, keep or (), threads
        )
        return output.write_table(given, made, out, as_json, **facts)
    roles = {"sequence": sequence, "time": time, "trials": trials, "exposure": exposure}
    table, data = series.read_as_fitted(fit, file, column, reading, keep or (), step, **roles)

    made = {"state": fit.model.decode(data, threads=threads)}
    made |= {f"p{j}": values for j, values in fit.model.smooth(data, threads=threads).items()}
    facts = (
        {"loglik": fit.model.loglik(data, threads=threads), "n": len(table.y)} if as_json else {}
    )
    given = [*table.kept, *(values for _, values in table.y.items()), *table.numbers.values()]
    output.write_table(given, made, out, as_json, **facts)
