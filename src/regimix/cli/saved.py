"""A saved fit, and what it says about reading a later file."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from ..fitting import Fit
    from .table import Wanted

Renamed = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="The columns in the fit's order, if their names differ here."),
]
_INSTEAD = {
    "mixture": "a mixture. Classify with `regimix mixture FILE --model MODEL`",
    "mmpp": "a fit to events, which has no steps to forecast. Try `regimix simulate`",
}


def load(path: Path, *kinds: str) -> Any:
    from ..fitting import load

    fit = load(path)
    if fit.model.kind in kinds:
        return fit
    if "mixture" in kinds:
        raise ValueError(f"{path} holds no mixture. Give a fit saved by `regimix mixture`.")
    raise ValueError(f"{path} holds {_INSTEAD[fit.model.kind]}.")


def name_of(column: Hashable) -> str | None:
    return None if column is None else str(column)


def reused(columns: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, str]:
    """The fit's `columns`, by role, where no other is `given`."""
    return {role: str(x) for role, x in columns.items() if x is not None and given[role] is None}


def wanted_by(fit: "Fit", column: list[str] | None) -> list["Wanted"]:
    """The fit's columns, under their own names unless `column` gives others."""
    from .table import Wanted

    names: list[Any] = column or list(map(name_of, fit.columns))
    if len(names) != len(fit.columns) or (len(names) > 1 and None in names):
        raise ValueError(f"The fit has {len(fit.columns)} column(s). Name each with --column.")
    parts = fit.model.emission.parts()
    labels = [getattr(part, "levels", None) for part in parts for _ in range(part.n_columns)]
    return [Wanted(n, bool(levels), levels) for n, levels in zip(names, labels, strict=True)]
