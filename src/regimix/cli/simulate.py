"""`regimix simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from . import events, formulas, options, output, saved


def simulate(
    model: options.ModelFile,
    *,
    n: Annotated[
        int | None, Option("-n", "--rows", metavar="N", min=1, help="How many rows to draw.")
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="FILE", help="The covariates, if the fit has any. A row is drawn for each."),
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", min=0, help="Each row's trials.")] = None,
    exposure: Annotated[float | None, Option(metavar="X", help="Each row's exposure.")] = None,
    out: options.Out = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    reading: options.Reading,
) -> None:
    """Draw a new series from a saved fit.

    Writes CSV with the fit's columns, and the hidden "state" of each row.

    \b
    Example:
      regimix simulate fit.json -n 1000 --seed 1 --out new.csv
    """
    import pandas as pd

    from .writing import write_table

    output.check_table(out, model, data)
    fit = saved.load(model, "hmm", "mmpp")
    table = formulas.read(data, fit, reading)
    covariates = table.data if table else None
    if (n := n or (None if covariates is None else len(covariates))) is None:
        raise ValueError("Give the number of rows with -n, or their covariates with --data.")
    if fit.model.kind == "mmpp":
        events.refuse(trials=trials, exposure=exposure)
        return events.simulate(fit, n, seed, out, as_json)
    sizes = fit._as_fitted(None, {"trials": trials, "exposure": exposure})
    y, states = fit.model.simulate(n, seed, data=covariates, **sizes)
    spare = ["y"] if len(fit.columns) == 1 else [f"y{c}" for c in range(len(fit.columns))]
    names = spare if None in fit.columns else list(map(str, fit.columns))
    frame = pd.DataFrame(y).set_axis(names, axis=1)
    if covariates is not None:
        frame = frame.join(covariates.reindex(frame.index, method="ffill"))
    for role, name in fit.sizes.items():
        if isinstance(name, str) and name not in frame:
            frame[name] = sizes[role]
    if fit.sequence_column is not None and str(fit.sequence_column) not in frame:
        frame.insert(0, str(fit.sequence_column), 1)  # `decode` will look for it
    given = [values for _, values in frame.items()]
    write_table(given, {"state": states}, out, as_json, n=n)
