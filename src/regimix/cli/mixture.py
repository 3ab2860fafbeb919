"""`regimix mixture`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import cluster, fitting, formulas, options, output, series

if TYPE_CHECKING:
    from .reading import Table


@options.reads
@cluster.connects
def mixture(
    file: options.DataFile,
    *,
    column: fitting.Columns = None,
    family: fitting.Families = None,
    classes: Annotated[
        str | None,
        Option(metavar="N|N-M", help="The number of classes, or a range to compare by BIC."),
    ] = None,
    group: Annotated[
        str | None, Option(metavar="NAME", help="The column of ids whose rows share a class.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="NAME", help="The column of known classes; empty if unknown.")
    ] = None,
    trials: options.Trials = None,
    exposure: options.Exposure = None,
    formula: formulas.Formulas = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each group's class: .csv, .parquet, .npy or .zarr."),
    ] = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Fit nothing, and classify by this saved mixture."),
    ] = None,
    save: fitting.Save = None,
    report: fitting.Report = None,
    as_json: options.Json = False,
    level: fitting.Level = 0.95,
    interval: fitting.Interval = "auto",
    cov_type: fitting.CovType = None,
    tied: fitting.Tied = None,
    fixed: fitting.Fixed = None,
    covariance: fitting.Covariance = None,
    max_iter: fitting.MaxIter = 200,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: fitting.Device = "cpu",
    reading: options.Reading,
) -> None:
    """Fit a mixture in which all the rows of a group share one class.

    With no --family, grouped numbers get a field effect, which lets groups of a class differ.
    Without --group, each row has a class of its own. An empty cell is a missing value.

    \b
    Examples:
      regimix mixture pixels.csv --column b1 --column b2 --group field --classes 4 --out fields.csv
      regimix mixture pixels.csv --column b1 --column b2 --group field --label crop --save fit.json
      regimix mixture next_year.csv --model fit.json --out fields.csv
    """
    from ..fitting.mixture import fit_mixture
    from .reading import Wanted

    roles = {"group": group, "trials": trials, "exposure": exposure}
    output.check_table(out, file, model)
    if model is not None:
        if any([family, formula, classes, label, save, report, cov_type, tied, fixed, covariance]):
            raise ValueError("--model only classifies. Leave out the options that ask for a fit.")
        _apply(model, file, column, roles, reading, threads, out, as_json)
        return
    delivery = fitting.Delivery(level, interval, save, report, as_json)
    delivery.check(file)
    output.check_distinct(save, report, out)
    if str(out) == "-":
        raise ValueError("--out needs the name of a file, since the fit is printed.")
    if classes is None and label is None:
        raise ValueError("Give the number of --classes, or a --label column.")
    names: list[Any] = column or [None]
    families = fitting.families_for(names, family) if family else None
    texts, covariates = formulas.given(formula)
    choices: dict[str, Any] = {
        "formulas": texts,
        "classes": classes and fitting.orders(classes, "--classes"),
        "fixed": fitting.known_values(fixed) or None,
        "tied": tied or None,
        "covariance": covariance,
        "cov_type": cov_type,
        "max_iter": max_iter,
        "seed": seed,
        "threads": threads,
        "device": device,
    }
    wanted = [Wanted(n, f == "categorical") for n, f in zip(names, families or names, strict=True)]
    table, how = _read(
        file, wanted, reading, roles, covariates, label, stream=not (texts or report)
    )
    emission = fitting.emission(list(table.y), families) if families else None
    with fitting.working() as progress:
        fit = fit_mixture(
            table.to_fit(), emission, labels=table.labels, **how, **choices, progress=progress
        )
    fit = replace(fit, sizes=fit.sizes | {role: roles[role] for role in table.numbers})
    try:
        if out is not None:
            _write(table, fit._classified(), out, as_json=False)
    finally:
        shares = fit.shares.rename(index=str).to_dict("index")
        facts = {"classes": fit.model.n_classes, "n_groups": fit.n_groups, "icl": fit.icl}
        delivery.deliver(fit, reading.missing, facts | {"shares": shares})


def _apply(
    path: Path,
    file: Path,
    column: list[str] | None,
    given: dict[str, Any],
    reading: options.Reading,
    threads: int | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Read a file as the fit's own was read, except in the roles that are `given`."""
    from ..fitting import load
    from ..fitting.mixture import MixtureFit

    fit = load(path)
    if not isinstance(fit, MixtureFit):
        raise ValueError(f"{path} holds no mixture. Give a fit saved by `regimix mixture`.")
    saved = {"group": fit.group_column, **fit.sizes}
    roles = given | {r: str(x) for r, x in saved.items() if x is not None and given[r] is None}
    for role in ["group"] * (fit.n_groups < fit.n) + list(fit.sizes):
        if roles[role] is None:
            raise ValueError(f"The fit does not know which column holds the {role}. Give --{role}.")
    reading = replace(reading, missing=[*fit.missing_codes, *reading.missing])
    wanted, covariates = series.wanted_by(fit, column), formulas.of_fit(fit)
    table, how = _read(file, wanted, reading, roles, covariates, stream=not as_json)
    y = table.to_fit(fit.model.emission.columns)
    _write(table, fit.model.verdicts(fit.model._read(y, threads=threads, **how)), out, as_json)


def _read(
    file: Path,
    wanted: Any,
    reading: options.Reading,
    roles: dict[str, Any],
    covariates: formulas.Kinds,
    label: Any = None,
    stream: bool = True,
) -> tuple["Table", dict[str, Any]]:
    from .reading import read_table

    named, steady = series.row_sizes(roles)
    table = read_table(
        file,
        wanted,
        reading,
        ids=roles["group"] or None,
        labels=label,
        numbers=named,
        covariates=covariates,
        stream="large" if stream else "never",
    )
    return table, {"groups": table.ids, "data": table.data, **table.numbers, **steady}


def _write(table: "Table", verdicts: Iterable[Any], out: Path | None, as_json: bool) -> None:
    """A row for each group, or else for each of the file's rows, whose `verdicts` come in runs."""
    import pandas as pd

    from .tables import stream_table, write_table

    given = [values for _, values in table.y.items()]
    if table.is_streamed and table.ids is None:
        return stream_table([], given, (_made(*pair) for pair in verdicts), out)
    groups, posterior = map(pd.concat, zip(*verdicts, strict=True))
    if table.ids is not None:
        given = [pd.Series(groups.index, name=table.ids.name)]
    write_table(given, _made(groups, posterior), out, as_json)


def _made(groups: Any, posterior: Any) -> dict[str, Any]:
    made = {name: values.to_numpy() for name, values in groups.items()}
    return made | {f"p[{name}]": values.to_numpy() for name, values in posterior.items()}
