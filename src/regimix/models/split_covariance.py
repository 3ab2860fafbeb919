"""Theorem 4 for a model as it stands, and for the data of a fit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..constraints import Constraints
from ..engines import Threads
from ..matrices import dense
from . import points, regeneration
from .likelihood import Likelihood
from .points import Layout
from .series import count_observed

_FEW_BLOCKS = 10  # in shorter sequences, the blocks' ends and neighbours differ too much


def table(
    layout: Layout,
    point: Floats,
    block: int,
    cycles: int | None,
    rng: np.random.Generator,
    engine: Threads,
    **sizes: Any,
) -> pd.DataFrame:
    layout, transition = replace(layout, stationary=True), layout.split(point)[0]
    if reason := regeneration.obstacle(transition, block, cycles):
        raise ValueError(
            f"Theorem 4 gives no covariance here, because {reason}. Change the model, `block` or "
            "`cycles`, or fit the exact likelihood."
        )
    cycles = cycles or regeneration.default_cycles(transition, block)
    constraints = usual_constraints(layout, point)
    basis = dense(constraints.basis(point)[1])
    simulated = regeneration.simulate(layout, point, basis, block, cycles, rng, engine, **sizes)
    if simulated.is_singular:
        raise ValueError(
            f"The matrix A is singular: blocks of {block} do not identify every parameter "
            "(condition C4). Blocks of one row show no moves, and states with equal emissions "
            "cannot be told apart. Use longer blocks, or fewer states."
        )
    loadings = layout.completed_slope(point) @ basis
    names = [parameter.name for parameter in constraints.parameters]
    frame = pd.DataFrame(loadings @ simulated.cov() @ loadings.T, names, names)
    errors = np.nan_to_num(simulated.error(loadings)).tolist()
    frame.attrs = {"cycles": simulated.count, "error": dict(zip(names, errors, strict=True))}
    return frame


def obstacle(likelihood: Likelihood, point: Floats, block: int) -> str | None:
    """Why the theorem says nothing of this data in such blocks."""
    series = likelihood.passes.series
    lengths = np.diff(series.bounds)
    parts = likelihood.layout.family.encoded_parts(series.columns)
    shown = [x for part, own in parts for x in series.columns[own][: part.n_columns]]
    if min(block, lengths.max()) == 1 < likelihood.layout.n_states:
        return "single rows show no moves"
    if series.covariates is not None:
        return "the rows differ in their covariates"
    if any(count_observed([column]) < len(column) for column in shown):
        return "the data has gaps"
    if any(np.ptp(sizes) for sizes in series.source[0].sizes.values()):
        return "the rows differ in their trials or exposure"
    if not likelihood.layout.stationary:
        return "the chain does not start from its stationary law"
    if lengths.mean() < block * (_FEW_BLOCKS if len(lengths) > 1 else 1):
        return "the sequences hold few blocks"
    return regeneration.obstacle(_moves(likelihood, point), block)


def cycles_like(
    likelihood: Likelihood, point: Floats, axes: Floats, block: int, rng: np.random.Generator
) -> regeneration.Cycles:
    """With the trials or exposure of the data, where there is no `obstacle`."""
    passes, count = likelihood.passes, regeneration.default_cycles(_moves(likelihood, point), block)
    sizes = {name: each[0] for name, each in passes.series.source[0].sizes.items()}
    how = block, count, rng, passes.engine
    return regeneration.simulate(likelihood.layout, point, axes, *how, **sizes)


def usual_constraints(layout: Layout, point: Floats) -> Constraints:
    """Everything is free but the initial law, and the values that lie on a boundary."""
    parameters = points.parameters(layout.family, layout.n_states)
    known = [n for n, p in enumerate(parameters) if point[n] in p.bounds]
    known += range(layout.initials.start, layout.initials.stop)
    return Constraints(parameters, {n: point[n] for n in known})


def _moves(likelihood: Likelihood, point: Floats) -> Floats:
    transition = likelihood.layout.split(point)[0]
    return transition * (transition > regeneration.NEVER)
