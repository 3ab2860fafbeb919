"""`regimix decode`."""

from typing import Annotated, Any

from typer import Option

from . import cluster, events, options, output, series


@options.reads
@cluster.connects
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

    Writes a table with a row for each of the file's. The column "state" is the most probable path
    (Viterbi's), and "p0", "p1", ... are each state's probability, given the whole series.
    The file is read as the fit's was: name a column only if it differs here, or "" for none.

    \b
    Example:
      regimix decode fit.json earthquakes.csv --keep year --out states.csv
    """
    from .tables import stream_table, write_table

    output.check_table(out, model, file)
    fit = series.load(model, "mmpp")
    if fit.model.kind == "mmpp":
        events.refuse(step=step, trials=trials, exposure=exposure)
        names = [*filter(None, [time]), *(column or ())]
        given, made, facts = events.decoded(
            fit, file, reading, names, sequence, keep or (), threads
        )
        return write_table(given, made, out, as_json, **facts)
    roles = {"sequence": sequence, "time": time, "trials": trials, "exposure": exposure}
    # A table with types keeps the file's own, which only streaming preserves.
    stream = "never" if as_json else "always" if output.is_stored_form(out) else "large"
    table, data = series.read_as_fitted(
        fit, file, column, reading, keep or (), step, stream, **roles
    )
    fitted = [*(values for _, values in table.y.items()), *table.numbers.values()]
    if table.is_streamed:
        both = (
            ask(data, out=iter, threads=threads) for ask in (fit.model.decode, fit.model.smooth)
        )
        return stream_table(table.kept, fitted, map(_made, *both), out)
    made = _made(fit.model.decode(data, threads=threads), fit.model.smooth(data, threads=threads))
    facts = (
        {"loglik": fit.model.loglik(data, threads=threads), "n": len(table.y)} if as_json else {}
    )
    write_table([*table.kept, *fitted], made, out, as_json, **facts)


def _made(path: Any, probabilities: Any) -> dict[str, Any]:
    import numpy as np

    columns = enumerate(np.asarray(probabilities).T)
    return {"state": np.asarray(path)} | {f"p{j}": values for j, values in columns}
