"""`regimix forecast`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import fitting, formulas, options, output, series

if TYPE_CHECKING:
    import pandas as pd


@options.reads
def forecast(
    model: options.ModelFile,
    file: options.DataFile,
    *,
    steps: Annotated[int, Option(metavar="N", min=1, help="How many steps to forecast.")] = 1,
    level: fitting.Level = 0.95,
    quantile: Annotated[
        list[float] | None,
        Option(metavar="P", help="Add this quantile, such as 0.5 for the median. Repeatable."),
    ] = None,
    draws: series.Draws = 0,
    future_trials: series.Future = None,
    future_exposure: series.Future = None,
    future_data: formulas.FutureData = None,
    column: series.Renamed = None,
    sequence: series.SequenceIds = None,
    time: options.Time = None,
    step: series.Step = None,
    trials: options.Trials = None,
    exposure: options.Exposure = None,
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
    from .tables import write_table

    fitting.check_level(level)
    output.check_table(out, model, file, future_data)
    future = series.future(trials=future_trials, exposure=future_exposure)
    fit = series.load(model)
    roles = {"sequence": sequence, "time": time, "trials": trials, "exposure": exposure}
    _, data = series.read_as_fitted(fit, file, column, reading, (), step, **roles)

    future["future_data"] = formulas.read_future(future_data, fit, reading)
    predictive = fit.predictive(steps, data, draws=draws, seed=seed, threads=threads, **future)
    made = dict(predictive.table(level).items())
    for name in data.names if quantile else ():
        prefix = f"{name}.q" if len(data.names) > 1 else "q"
        made |= predictive.quantile(quantile or (), name).add_prefix(prefix).items()
    made = {name: values.to_numpy() for name, values in made.items()}
    write_table(labels(predictive.index), made, out, as_json, level=level)


def labels(index: "pd.Index") -> list[Any]:
    """A forecast's sequences and times, as columns."""
    frame = series.written(index.to_frame(index=False))
    return [values for _, values in frame.items()]
