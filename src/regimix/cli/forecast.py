"""`regimix forecast`."""

from typing import Annotated

from typer import Option

from . import options, output, saved
from .future import Future
from .series import Roles


def forecast(
    model: options.ModelFile,
    file: options.DataFile,
    *,
    steps: Annotated[int, Option(metavar="N", min=1, help="How many steps to forecast.")] = 1,
    level: options.Level = 0.95,
    quantile: Annotated[
        list[float] | None,
        Option(metavar="P", help="Add this quantile, such as 0.5 for the median. Repeatable."),
    ] = None,
    future: Future,
    column: saved.Renamed = None,
    roles: Roles,
    out: options.Out = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    reading: options.Reading,
) -> None:
    """Forecast the steps after a file's last row.

    Writes CSV with a row for each step of each sequence: its time or number, the "mean", an
    interval from "lower" to "upper", and each state's probability "p0", "p1", ...
    The file is read as the fit's was: name a column only if it differs here, or "" for none.

    \b
    Example:
      regimix forecast fit.json earthquakes.csv --time year --steps 10
    """
    from .writing import with_times_as_text, write_table

    options.check_level(level)
    output.check_table(out, model, file, future.future_data)
    ahead, fit = future.sizes(), saved.load(model, "hmm")
    _, data = roles.read_as_fitted(fit, file, column, reading)
    ahead |= future.covariates(fit, reading)

    predictive = fit.predictive(
        steps, data, draws=future.draws, seed=seed, threads=threads, **ahead
    )
    made = dict(predictive.table(level).items())
    for name in data.names if quantile else ():
        prefix = f"{name}.q" if len(data.names) > 1 else "q"
        made |= predictive.quantile(quantile or (), name).add_prefix(prefix).items()
    made = {name: values.to_numpy() for name, values in made.items()}
    labels = with_times_as_text(predictive.index.to_frame(index=False))
    write_table([values for _, values in labels.items()], made, out, as_json, level=level)
