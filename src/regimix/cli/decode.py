"""`regimix decode`."""

from typing import Annotated

from typer import Option

from . import cluster, events, options, output, saved
from .series import Roles


def decode(
    model: options.ModelFile,
    file: options.DataFile,
    *,
    column: saved.Renamed = None,
    roles: Roles,
    keep: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Another column to copy to the output. Repeatable."),
    ] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    threads: options.Threads = None,
    scheduler: cluster.Scheduler = None,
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
    from .writing import state_columns, stream_table, write_table

    output.check_table(out, model, file)
    fit = saved.load(model, "hmm", "mmpp")
    if fit.model.kind == "mmpp":
        events.refuse(step=roles.step, trials=roles.trials, exposure=roles.exposure)
        names = [*filter(None, [roles.time]), *(column or ())]
        given, made, facts = events.decoded(
            fit, file, reading, names, roles.sequence, keep or (), threads
        )
        return write_table(given, made, out, as_json, **facts)
    # A table with types keeps the file's own, which only streaming preserves.
    stream = "never" if as_json else "always" if output.is_stored_form(out) else "large"
    table, data = roles.read_as_fitted(fit, file, column, reading, keep or (), stream)
    fitted = [*(values for _, values in table.y.items()), *table.numbers.values()]
    both = fit.model.decode, fit.model.smooth
    if table.is_streamed:
        runs = map(state_columns, *(ask(data, out=iter, threads=threads) for ask in both))
        return stream_table(table.kept, fitted, runs, out)
    made = state_columns(*(ask(data, threads=threads) for ask in both))
    loglik = fit.model.loglik(data, threads=threads) if as_json else None
    write_table([*table.kept, *fitted], made, out, as_json, loglik=loglik, n=len(table.y))
