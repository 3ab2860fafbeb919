"""Coefficients among a model's parameters.

A fit measures each term from its mean, and takes no step in absolute units. That is all that
standardising would do, and it leaves the slopes in the user's units.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Flags, Floats, Integers
from ..parameters import Parameter
from .design import Design

_LONGEST = 3.0  # an EM step, on a log or logit scale
_HARDLY_ANY = 0.005  # rows or events
_WIDE = 3.0  # on a log or logit scale


@dataclass(frozen=True, kw_only=True)
class Coefficient(Parameter):
    """Its `key` ends with its term."""

    design: Design = field(compare=False, repr=False)
    link: str  # "identity", "log" or "logit"


def predictors(parameters: Sequence[Parameter]) -> Iterator[tuple[Coefficient, Integers]]:
    """Each linear predictor's first coefficient, and the positions of all of them."""
    for n, first in enumerate(parameters):
        if isinstance(first, Coefficient) and first.key[-1] == first.design.terms[0]:
            yield first, n + np.arange(len(first.design.terms))


def origins(parameters: Sequence[Parameter], centred: Container[str]) -> Floats:
    """Where each coefficient's term is measured from, if these formulas are `centred`."""
    origin = np.zeros(len(parameters))
    for first, cells in predictors(parameters):
        origin[cells] = first.design.centre * (first.design.formula in centred)
    return origin


def shifted(parameters: Sequence[Parameter], change: Floats, points: Floats) -> Floats:
    """`points` after a `change` in the terms' origins, for which the intercepts make up."""
    points = points.copy()
    for _, cells in predictors(parameters):
        points[..., cells[0]] += points[..., cells] @ change[cells]
    return points


def newton_step(information: Floats, score: Floats, scale: Floats) -> Floats:
    """For a batch. `scale` is each term's typical size. An entry whose score is 0 is held."""
    unit = (score != 0) / scale
    scaled = information * unit[..., None] * unit[..., None, :]
    scaled[~np.isfinite(scaled)] = 0.0
    ridge = 1e-10 * abs(scaled).max(axis=(-2, -1), keepdims=True) + 1e-200
    scaled += ridge * np.eye(len(scale))
    return unit * np.linalg.solve(scaled, (unit * score)[..., None])[..., 0]


def damped(step: Floats, moments: Floats) -> Floats:
    """If a rate must grow by the factor 1 + d, Newton's step is d but log(1 + d) is right."""
    size = np.sqrt(abs(np.vecdot(step @ moments, step)))[..., None] + 1e-300
    return step * np.minimum(np.log1p(size), _LONGEST) / size


def unbounded(
    parameters: Sequence[Parameter], origin: Floats, complete: Floats, weight: Floats
) -> Flags:
    """At a maximum: the coefficients on which hardly anything bears, in the user's units.

    Such is a logit on its way to infinity, since a move never happens or a term foretells it.
    """
    found = np.zeros(len(parameters), dtype=bool)
    for first, cells in predictors(parameters):
        moments = first.design.moments(origin[cells])
        scale = np.sqrt(moments.diagonal())
        whiten = np.linalg.pinv(np.linalg.cholesky(_ridged(moments, scale))).T / scale[:, None]
        counts, axes = np.linalg.eigh(whiten.T @ complete[np.ix_(cells, cells)] @ whiten)
        if first.link == "identity":  # this information has units
            counts *= weight[cells[0]] / max(counts[-1], 1e-300)
        # One standard error along each axis, which must be large for the bulk of the rows too.
        loose = (whiten @ axes / np.sqrt(np.maximum(counts, 1e-30)))[:, counts < _HARDLY_ANY]
        if counts[-1] > _HARDLY_ANY:
            loose = loose[:, abs(loose.T * first.design.spread).max(axis=1) > _WIDE]
        reach = abs(loose * scale[:, None])
        loose[reach < 0.03 * reach.max(axis=0, initial=0.0)] = 0.0
        found[cells] = loose.any(axis=1)
        at_zero = loose[0] - origin[cells] @ loose
        found[cells[0]] = (abs(at_zero) * scale[0] > 0.03 * reach.max(axis=0, initial=0.0)).any()
    return found


def _ridged(moments: Floats, scale: Floats) -> Floats:
    return moments / scale / scale[:, None] + 1e-12 * np.eye(len(scale))
