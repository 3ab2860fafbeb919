"""Find the parameters that `tied`, `fixed` and `covariance` name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..covariates import Coefficient
from ..data import suggestion
from ..parameters import Parameter


def covariance_ties(parameters: Sequence[Parameter], covariance: str | None) -> list[list[int]]:
    positions = _of_kind(parameters, "cov")
    if covariance not in (None, "full") and not positions:
        raise ValueError('covariance= is for "mvnormal". For one shared sd, tie "sd" instead.')
    if covariance == "spherical":
        return _grouped(parameters, positions, "state")
    return _grouped(parameters, positions, "key") if covariance == "shared" else []


def ties(parameters: Sequence[Parameter], tied: Iterable[Any] | None) -> list[list[int]]:
    """A kind, such as "sd", is tied across states. A list of full names is tied together."""
    groups = []
    items = [] if tied is None else tied if _is_list(tied) else [tied]
    for item in items:
        if not _is_list(item):
            kinds = list(dict.fromkeys(p.kind for p in parameters if p.state is not None))
            if item == "initial" or not (positions := _of_kind(parameters, str(item))):
                raise ValueError(
                    f'"{item}" cannot be tied across states. {suggestion(item, kinds)} To tie '
                    'single parameters, list them together, as in [["sd[0]", "sd[2]"]].'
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
        positions, numbers = _find(parameters, name), np.ravel(given)
        if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
            raise ValueError(f'fixed["{name}"] is {given!r}. Give finite numbers.')
        if np.ndim(given) == 3:  # whole covariance matrices
            numbers = numbers[np.tril(np.ones(np.shape(given), dtype=bool)).ravel()]
        if len(numbers) not in (1, len(positions)):
            raise ValueError(
                f'fixed["{name}"] needs 1 or {len(positions)} values, not {len(numbers)}.'
            )
        for position, value in zip(positions, np.resize(numbers, len(positions)), strict=True):
            support = parameters[position].support
            if support == "unit" and not 0 <= value <= 1:
                raise ValueError(f"{parameters[position].name} must be from 0 to 1, not {value:g}.")
            if support != "real" and (value < 0 or (value == 0 and support == "positive")):
                raise ValueError(f"{parameters[position].name} must be {support}, not {value:g}.")
            values[position] = float(value)
    return values


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _find(parameters: Sequence[Parameter], name: str) -> list[int]:
    names = [parameter.name for parameter in parameters]
    for spelling in (name, str(name).replace(", ", ",")):
        if spelling in names:
            return [names.index(spelling)]
    for n, p in enumerate(parameters):  # a covariance has its columns either way round
        if not isinstance(p, Coefficient) and name == replace(p, key=p.key[::-1]).name:
            return [n]
    if positions := _of_kind(parameters, name):
        return positions
    raise ValueError(f'The model has no parameter "{name}". {suggestion(name, names)}')


def _of_kind(parameters: Sequence[Parameter], kind: str) -> list[int]:
    """With a dict of families, "sd" also stands for every column's, such as "rt.sd".

    "mean[x]" stands for every state's coefficient of x, and "x" for that in any formula.
    """
    if positions := [n for n, p in enumerate(parameters) if kind in _kinds(p)]:
        return positions
    coefficients = ((n, p) for n, p in enumerate(parameters) if isinstance(p, Coefficient))
    return [
        n for n, p in coefficients if kind in (p.key[-1], *(f"{k}[{p.key[-1]}]" for k in _kinds(p)))
    ]


def _kinds(parameter: Parameter) -> tuple[str, str]:
    return parameter.kind, parameter.kind.rpartition(".")[2]


def _grouped(parameters: Sequence[Parameter], positions: list[int], by: str) -> list[list[int]]:
    groups: dict[Any, list[int]] = {}
    for n in positions:
        p = parameters[n]
        alike = p.key[-1] if isinstance(p, Coefficient) else getattr(p, by)  # all moves' too
        groups.setdefault((p.kind, alike), []).append(n)
    return list(groups.values())
