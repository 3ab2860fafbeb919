"""Theorem 4 for a model as it stands, in the usual parametrisation."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..constraints import Constraints
from ..engines import Threads
from . import points, regeneration
from .points import Layout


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
    basis = constraints.basis(point)[1]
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


def usual_constraints(layout: Layout, point: Floats) -> Constraints:
    """Everything is free but the initial law, and the values that lie on a boundary."""
    parameters = points.parameters(layout.family, layout.n_states)
    known = [n for n, p in enumerate(parameters) if point[n] in p.bounds]
    known += range(layout.initials.start, layout.initials.stop)
    return Constraints(parameters, {n: point[n] for n in known})
