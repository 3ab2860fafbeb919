"""`regimix mixture`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import cluster, fitting, formulas, options, output, saved
from .delivery import Delivery
from .progress import working

if TYPE_CHECKING:
    from .table import Table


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
    delivery: Delivery,
    tied: fitting.Tied = None,
    fixed: fitting.Fixed = None,
    covariance: fitting.Covariance = None,
    search: fitting.Search,
    scheduler: cluster.Scheduler = None,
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
    from .reading import read_table
    from .table import Wanted

    sizes: dict[str, Any] = {"trials": trials, "exposure": exposure}
    output.check_table(out, file, model)
    if model is not None:
        outputs = delivery.save, delivery.report, search.cov_type
        if any([family, formula, classes, label, tied, fixed, covariance, *outputs]):
            raise ValueError("--model only classifies. Leave out the options that ask for a fit.")
        roles = {"group": group, **sizes}
        return _apply(model, file, column, roles, reading, search.threads, out, delivery.as_json)
    delivery.check(file)
    output.check_distinct(delivery.save, delivery.report, out)
    if str(out) == "-":
        raise ValueError("--out needs the name of a file, since the fit is printed.")
    if classes is None and label is None:
        raise ValueError("Give the number of --classes, or a --label column.")
    names: list[Any] = column or [None]
    families = fitting.families_for(names, family) if family else None
    texts, covariates = formulas.given(formula)
    choices: dict[str, Any] = vars(search) | {
        "formulas": texts,
        "classes": classes and fitting.orders(classes, "--classes"),
        "fixed": fitting.known_values(fixed) or None,
        "tied": tied or None,
        "covariance": covariance,
    }
    wanted = [Wanted(n, f == "categorical") for n, f in zip(names, families or names, strict=True)]
    table = read_table(
        file,
        wanted,
        reading,
        ids=group or None,
        labels=label,
        covariates=covariates,
        stream="never" if texts or delivery.report else "large",
        **sizes,
    )
    choices |= {"groups": table.ids, "labels": table.labels, **table.by_row}
    emission = fitting.emission(list(table.y), families) if families else None
    with working() as progress:
        fit = table.naming_sizes(
            fit_mixture(table.to_fit(), emission, **choices, progress=progress)
        )
    try:
        if out is not None:
            _write(table, fit._classified(), out, as_json=False)
    finally:
        shares = fit.shares.rename(index=str).to_dict("index")
        facts = {"classes": fit.model.n_classes, "n_groups": fit.n_groups, "icl": fit.icl}
        delivery.deliver(fit, reading, facts | {"shares": shares}, {})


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
    from .reading import read_table

    fit = saved.load(path, "mixture")
    roles: dict[str, Any] = given | saved.reused({"group": fit.group_column, **fit.sizes}, given)
    for role in ["group"] * (fit.n_groups < fit.n) + list(fit.sizes):
        if roles[role] is None:
            raise ValueError(f"The fit does not know which column holds the {role}. Give --{role}.")
    table = read_table(
        file,
        saved.wanted_by(fit, column),
        reading.with_codes(fit.missing_codes),
        ids=roles.pop("group") or None,
        covariates=formulas.of_fit(fit),
        stream="never" if as_json else "large",
        **roles,
    )
    y = table.to_fit(fit.model.emission.columns)
    data = fit.model._read(y, threads=threads, groups=table.ids, **table.by_row)
    _write(table, fit.model.verdicts(data), out, as_json)


def _write(table: "Table", verdicts: Iterable[Any], out: Path | None, as_json: bool) -> None:
    """A row for each group, or else for each of the file's rows, whose `verdicts` come in runs."""
    import pandas as pd

    from .writing import stream_table, write_table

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
