"""What is free in a mixture, and which of its classes can be told apart before seeing any data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Floats
from ...constraints import Constraints
from ...families import Family, MVNormal
from ...families.field_effect import FieldEffect
from ...models.mixture import Mixture
from ...models.mixture.layout import Layout
from ...models.numbering import Numbering
from .. import naming, options
from ..formulas import centre
from ..structure import numbering_of

_MOST_NORMAL_PARAMETERS = 500_000


def build(
    form: Family,
    n_classes: int,
    n_named: int,
    start: Mixture | None,
    tied: Iterable[Any] | None,
    fixed: Mapping[str, Any] | None,
    covariance: str | None,
) -> tuple[Layout, Constraints]:
    """The first `n_named` classes have labels."""
    layout = Layout(form, n_classes)
    parameters = layout.parameters()
    known = naming.fixed_values(parameters, fixed)
    repair = layout.repaired if max(known, default=0) >= n_classes else None
    if start is not None:
        zeros = np.flatnonzero(layout.join(start.weights, start.emission.table) == 0).tolist()
        known = {n: 0.0 for n in zeros if parameters[n].support == "probability"} | known
    ties = naming.ties(parameters, tied)
    if not isinstance(form, FieldEffect):
        ties += naming.covariance_ties(parameters, covariance)
    constraints = Constraints(parameters, known, ties, repair)
    if start is None:
        layout.numbering = numbering_of(layout, constraints)  # type: ignore[arg-type]
    if n_named:
        spare = ([j for j in group if j >= n_named] for group in layout.numbering.groups)
        layout.numbering = Numbering(tuple(filter(None, spare)))
    centre(layout, constraints)
    return layout, constraints


def require_tractable(form: Family, n_classes: int) -> None:
    count, limit = n_classes * (len(form.entries) + 1), options.MOST_PARAMETERS
    if isinstance(form, MVNormal | FieldEffect) and count > _MOST_NORMAL_PARAMETERS:
        limit = _MOST_NORMAL_PARAMETERS
    elif isinstance(form, MVNormal | FieldEffect):  # only the weights and means need information
        count = n_classes * (form.n_columns + 1)
    if count > limit:
        raise ValueError(
            f"{n_classes:,} classes make {count:,} parameters, and the limit is {limit:,}. "
            "Use fewer classes, columns or labels."
        )


def means_alone(
    layout: Layout, constraints: Constraints, point: Floats
) -> tuple[Layout, Constraints, Floats]:
    """The same model with its covariances held as they are at `point`."""
    family = layout.family.with_table(layout.split(point)[1])
    small = replace(layout, family=family, means_only=True)
    places = small.join(np.arange(layout.n_states), layout.cells)
    values, leaders = constraints.values[places], constraints.leader[places]
    known = {n: values[n] for n in np.flatnonzero(~np.isnan(values)).tolist()}
    ties = [np.flatnonzero(leaders == n).tolist() for n in np.unique(leaders[leaders != places])]
    return small, Constraints(small.parameters(), known, ties), point[places]
