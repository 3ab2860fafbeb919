"""The commands' formulas, and the columns that they read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import options

if TYPE_CHECKING:
    from ..fitting import Fit
    from .table import Table

Formulas = Annotated[
    list[str] | None,
    Option(
        metavar="'NAME ~ TERMS'",
        help="What depends on other columns, such as 'mean ~ x + C(month)'. Repeatable.",
    ),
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


def read(path: Path | None, fit: "Fit", reading: options.Reading, **roles: Any) -> "Table | None":
    """A file of covariates alone, if the fit has any. It may lack the columns of the `roles`."""
    from .reading import read_table

    if path and (kinds := of_fit(fit)):
        return read_table(path, [], reading, covariates=kinds, optional=True, **roles)
    return None
