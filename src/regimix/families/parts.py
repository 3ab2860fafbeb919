"""Reach the families that may have formulas, inside a dict of families or a mass at zero."""

from collections.abc import Callable, Container, Iterator
from typing import Any

from ..covariates import Design
from .base import Family
from .independent import Independent
from .regression import Regression
from .zero_inflated import ZeroInflated


def innermost(family: Family) -> Iterator[tuple[int, Any]]:
    """Each part without any mass at zero, and the number of its first column."""
    column = 0
    for part in family.parts():
        yield column, part.family if isinstance(part, ZeroInflated) else part
        column += part.n_columns


def kinds(family: Family) -> Iterator[tuple[int, Any, dict[str, str]]]:
    """`innermost`, with the whole family's name for each kind of the part's parameters."""
    entries = iter(family.entries)
    for part, inner in zip(family.parts(), innermost(family), strict=True):
        yield *inner, {own.kind: next(entries).kind for own in part.entries}


def rebuilt(family: Family, change: Callable[[int, Any], Any]) -> Family:
    """`family` with a `change` to each of its `innermost` parts."""
    parts = [
        ZeroInflated(new, part.zero_mass) if isinstance(part, ZeroInflated) else new
        for part, inner in zip(family.parts(), innermost(family), strict=True)
        for new in [change(*inner)]
    ]
    if not isinstance(family, Independent):
        return parts[0]
    return Independent({key: part for (key, _), part in zip(family.items(), parts, strict=True)})


def designs_of(family: Family) -> list[tuple[int, Design]]:
    """Each formula, and the number of the column whose law it is part of."""
    regressions = ((c, part) for c, part in innermost(family) if isinstance(part, Regression))
    return [(c, design) for c, part in regressions for design in part.formulas.values()]


def centred(family: Family, formulas: Container[str]) -> Family:
    """See `Regression.centred`."""
    if not designs_of(family):
        return family
    return rebuilt(family, lambda _, p: p.centred(formulas) if isinstance(p, Regression) else p)
