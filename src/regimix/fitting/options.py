"""Read and check the options of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..covariates import Design
from ..data import Column, select, suggestion
from ..families import Family, Independent, MVNormal
from ..models import HMM
from ..models.base import Model
from ..parameters import whole_number

COVARIANCES = ("full", "diagonal", "spherical", "shared")
DIAGONAL = ("diagonal", "spherical")
MOST_PARAMETERS = 5000  # memory grows as their square, and time as their cube
_COPIED_CELLS = 1 << 18


def choice(value: Any, name: str, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} cannot be {value!r}. {suggestion(value, choices)}")


def held(columns: list[Column]) -> list[Column]:
    """A fit refers to its data, so small data is copied in case the user reuses its memory."""
    if len(columns) * len(columns[0].values) > _COPIED_CELLS:
        return columns
    return [replace(column, values=column.values.copy()) for column in columns]


def require_enough(n_observed: int, n_states: int) -> None:
    if n_observed < n_states:
        raise ValueError(
            f"The data has {n_observed} observed row(s), which cannot show {n_states} states. "
            "Use more data, or fewer states."
        )


def require_tractable(form: Family, n_states: int, driving: Design | None = None) -> None:
    count = n_states * (n_states * (len(driving.terms) if driving else 1) + len(form.entries) + 1)
    if count > MOST_PARAMETERS:
        raise ValueError(
            f"{n_states:,} states with {len(form.entries):,} emission parameter(s) each make "
            f"{count:,} parameters, and the limit is {MOST_PARAMETERS:,}. Use fewer states, "
            'columns or labels, or covariance="diagonal".'
        )


def require_scale(column: Column, squared: bool) -> None:
    """Information goes as a parameter's inverse square, and a covariance as the data's square."""
    sizes = abs(column.values[:: len(column.values) // 4096 + 1].astype(float))
    size, limit = sizes.max(initial=0.0, where=sizes < np.inf), 1e70 if squared else 1e140
    if size and not 1 / limit < size < limit:
        raise ValueError(
            f"{column.title} has values of about {size:.0e}, past the limits of {1 / limit:.0e} "
            f"and {limit:.0e}. Change its units."
        )


def adapted_start(start: Any, covariance: str | None) -> HMM | None:
    """`start`, with its covariance matrices in the form asked for."""
    if start is not None and not isinstance(start, HMM):
        raise ValueError(f"start must be a model, such as `fit.model`, not {type(start)}.")
    if covariance is not None:
        choice(covariance, "covariance", COVARIANCES)
    if start is None or covariance is None:
        return start

    def adapted(part: Family) -> Any:
        if isinstance(part, Independent):
            return {key: adapted(inner) for key, inner in part.items()}
        if not isinstance(part, MVNormal):
            return part
        diagonal = covariance in DIAGONAL
        cov = part.cov * np.eye(part.n_columns) if diagonal else part.cov
        return MVNormal(part.mean, cov, part.columns, diagonal)

    return start.with_emission(adapted(start.emission))


def emission_form(
    family: Any, states: Any, start: Model | None, columns: list[Column], covariance: str | None
) -> tuple[Family, int]:
    """The family to fit, with any table, and the number of states."""
    if start is None:
        return pooled_family(family, columns, covariance), whole_number(states, "states")
    form = start.emission
    own = (
        {key: part.name for key, part in form.items()}
        if isinstance(form, Independent)
        else form.name
    )
    if family not in (None, own) or states not in (None, form.n_states):
        raise ValueError(
            f"`start` has the family {own!r} and {form.n_states} states. "
            "Pass the same, or leave out `family` and `states`."
        )
    # This refuses data with no maximum, just as it does without a start.
    pooled_family(own, form.pick(columns), "diagonal" if _is_diagonal(form) else "full")
    return form, form.n_states


def pooled_family(family: Any, columns: list[Column], covariance: str | None) -> Family:
    """A rough one-state fit of the family, or dict of families, that `family` names."""
    if isinstance(family, Mapping) and family:
        groups = [
            key if name == "mvnormal" and isinstance(key, tuple) else (key,)
            for key, name in family.items()
        ]
        found = iter(select(columns, [name for group in groups for name in group]))
        return Independent(
            {
                key: pooled_family(name, [next(found) for _ in group], covariance)
                for (key, name), group in zip(family.items(), groups, strict=True)
            }
        )
    if not isinstance(family, str):
        raise ValueError(
            f'family must be a name such as "poisson", or a dict of names, not {family!r}. '
            "To begin from given values, pass a model as `start=`."
        )
    for column in columns:
        if pd.isna(column.values[:1]).all() and pd.isna(column.values).all():
            raise ValueError(f"{column.title} has no observed value. Check how it was read.")
        if family != "categorical" and column.values.dtype.kind == "f":
            require_scale(column, squared=family == "mvnormal")
    if family == "mvnormal":
        return MVNormal.pooled(columns, diagonal=covariance in DIAGONAL)
    return Family.named(family).pooled(columns)


def _is_diagonal(form: Family) -> bool:
    return all(part.diagonal for part in form.parts() if isinstance(part, MVNormal))
