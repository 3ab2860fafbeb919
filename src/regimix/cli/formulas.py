"""The commands' formulas, and the columns that they read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import options

if TYPE_CHECKING:
    import pandas as pd

    from ..fitting import Fit, HMMFit

Formulas = Annotated[
    list[str] | None,
    Option(
        metavar="'NAME ~ TERMS'",
        help="What depends on other columns, such as 'mean ~ x + C(month)'. Repeatable.",
    ),
]
FutureData = Annotated[
    Path | None, Option(metavar="FILE", help="For a forecast: the covariates, a row for each step.")
]
Kinds = dict[str, Sequence[Any] | None]  # as `read_table` takes its covariates


def given(texts: Sequence[str] | None) -> tuple[dict[str, str] | None, Kinds]:
    """The library's `formulas`, and the columns that they name."""
    from ..covariates.syntax import parsed

    formulas: dict[str, str] = {}
    for text in texts or ():
        name, tilde, terms = text.partition("~")
        if not (tilde and (name := name.strip(" =:"))) or name in formulas:
            raise ValueError(
                f"--formula is \"{text}\". Give each parameter one, such as 'transition ~ x'."
            )
        formulas[name] = f"~ {terms.strip()}"
    inputs = (one for formula in formulas.values() for one in parsed(formula).inputs)
    return formulas or None, dict.fromkeys(one.name for one in inputs)


def of_fit(fit: "Fit") -> Kinds:
    """The covariates that a saved fit needs beside its own columns."""
    from ..fitting.effects import variables_of

    variables = ((name, known) for name, known in variables_of(fit).items() if known.column is None)
    return {
        name: known.values if any(isinstance(x, str) for x in known.values) else None
        for name, known in variables
    }


def read_future(path: Path | None, fit: "HMMFit", reading: options.Reading) -> Any:
    """The covariates of a forecast's steps, with any ids and times that they are given for."""
    from .reading import read_table

    if not (path and (kinds := of_fit(fit))):
        return None
    ids, time = (None if n is None else str(n) for n in (fit.sequence_column, fit.time_column))
    table = read_table(path, [], reading, ids=ids, time=time, covariates=kinds, optional=True)
    assert table.data is not None
    labels = {x.name: x for x in (table.ids, table.times) if x is not None}
    return labels | dict(table.data.items())


def read(path: Path | None, fit: "Fit", reading: options.Reading) -> "pd.DataFrame | None":
    """A file of covariates alone, if the fit has any."""
    from .reading import read_table

    kinds = of_fit(fit)
    return read_table(path, [], reading, covariates=kinds).data if path and kinds else None
