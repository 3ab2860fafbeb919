"""Read and check the options of a fit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data import Column, select, suggestion
from ..families import Family, Independent, MVNormal
from ..models import HMM
from ..parameters import Parameter, checked, whole_number

COVARIANCES = ("full", "diagonal", "spherical", "shared")
MOST_PARAMETERS = 5000  # memory grows as their square, and time as their cube


def choice(value: Any, name: str, choices: Sequence[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} cannot be {value!r}. {suggestion(value, choices)}")


def block_length(block: Any, cov_type: str | None) -> int | None:
    if block is not None and cov_type is not None:
        raise ValueError(
            "A split fit has no valid observed information. Leave out `cov_type` or `block`."
        )
    return None if block is None else whole_number(block, "block")


def require_enough(n_observed: int, n_states: int) -> None:
    if n_observed < n_states:
        raise ValueError(
            f"The data has {n_observed} observed row(s), which cannot show {n_states} states. "
            "Use more data, or fewer states."
        )


def require_tractable(form: Family, n_states: int) -> None:
    count = n_states * (n_states + len(form.entries) + 1)
    if count > MOST_PARAMETERS:
        raise ValueError(
            f"{n_states:,} states with {len(form.entries):,} emission parameter(s) each make "
            f"{count:,} parameters, and the limit is {MOST_PARAMETERS:,}. Use fewer states, "
            'columns or labels, or covariance="diagonal".'
        )


def emission_form(
    family: Any, states: Any, start: HMM | None, columns: list[Column], covariance: str
) -> tuple[Family, int]:
    """The family to fit, with any table, and the number of states."""
    choice(covariance, "covariance", COVARIANCES)
    if start is None:
        return pooled_family(family, columns, covariance), whole_number(states, "states")
    if not isinstance(start, HMM):
        raise ValueError(
            f"start must be a model, such as an HMM or `fit.model`, not {type(start)}."
        )
    form = start.emission
    own = (
        {key: part.name for key, part in form.items()}
        if isinstance(form, Independent)
        else form.name
    )
    if family not in (None, own) or states not in (None, start.n_states):
        raise ValueError(
            f"`start` has the family {own!r} and {start.n_states} states. "
            "Pass the same, or leave out `family` and `states`."
        )
    # This refuses data with no maximum, just as it does without a start.
    pooled_family(own, form.pick(columns), covariance)
    return form, start.n_states


def pooled_family(family: Any, columns: list[Column], covariance: str) -> Family:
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
    if family == "mvnormal":
        return MVNormal.pooled(columns, diagonal=covariance in ("diagonal", "spherical"))
    return Family.named(family).pooled(columns)


def covariance_ties(parameters: Sequence[Parameter], covariance: str) -> list[list[int]]:
    positions = _of_kind(parameters, "cov")
    if covariance != "full" and not positions:
        raise ValueError('covariance= is for "mvnormal". For one shared sd, use tied=["sd"].')
    if covariance == "spherical":
        return _grouped(parameters, positions, "state")
    return _grouped(parameters, positions, "key") if covariance == "shared" else []


def ties(parameters: Sequence[Parameter], tied: Iterable[Any] | None) -> list[list[int]]:
    """A kind, such as "sd", is tied across states. A list of full names is tied together."""
    groups = []
    for item in [tied] if isinstance(tied, str) else tied or ():
        if isinstance(item, str):
            kinds = list(dict.fromkeys(p.kind for p in parameters if p.state is not None))
            if item == "initial" or not (positions := _of_kind(parameters, item)):
                raise ValueError(
                    f'"{item}" cannot be tied across states. {suggestion(item, kinds)}'
                )
            groups += _grouped(parameters, positions, "key")
            continue
        groups.append([position for name in item for position in _find(parameters, name)])
        supports = {parameters[position].support for position in groups[-1]}
        if len(supports) != 1 or supports == {"probability"}:
            raise ValueError(
                f"{list(item)} cannot be tied. List parameters with the same range, or tie whole "
                'distributions across states by their kind, such as "transition".'
            )
    return groups


def fixed_values(
    parameters: Sequence[Parameter], fixed: Mapping[str, Any] | None
) -> dict[int, float]:
    """A full name takes a number. A kind takes one number, or one for each of its parameters."""
    if not isinstance(fixed, Mapping | None):
        raise ValueError('fixed must map names to values, such as {"sd[0]": 1.0}.')
    values = {}
    for name, given in (fixed or {}).items():
        positions, numbers = _find(parameters, name), checked(np.ravel(given), name, "real", 1)
        if len(numbers) not in (1, len(positions)):
            raise ValueError(
                f'fixed["{name}"] needs 1 or {len(positions)} values, not {len(numbers)}.'
            )
        for position, value in zip(positions, np.resize(numbers, len(positions)), strict=True):
            support = parameters[position].support
            if support != "real" and (value < 0 or (value == 0 and support == "positive")):
                raise ValueError(f"{parameters[position].name} must be {support}, not {value:g}.")
            values[position] = float(value)
    return values


def _find(parameters: Sequence[Parameter], name: str) -> list[int]:
    names = [parameter.name for parameter in parameters]
    for spelling in (name, str(name).replace(", ", ",")):
        if spelling in names:
            return [names.index(spelling)]
    if positions := _of_kind(parameters, name):
        return positions
    raise ValueError(f'The model has no parameter "{name}". {suggestion(name, names)}')


def _of_kind(parameters: Sequence[Parameter], kind: str) -> list[int]:
    """With a dict of families, "sd" also stands for every column's, such as "rt.sd"."""
    return [n for n, p in enumerate(parameters) if kind in (p.kind, p.kind.rpartition(".")[2])]


def _grouped(parameters: Sequence[Parameter], positions: list[int], by: str) -> list[list[int]]:
    groups: dict[Any, list[int]] = {}
    for n in positions:
        groups.setdefault((parameters[n].kind, getattr(parameters[n], by)), []).append(n)
    return list(groups.values())
