"""From the end of a search to the fields of a fit, for any model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Flags, Floats
from ..constraints import Constraints
from ..engines import Threads
from ..estimation.newton import Summit
from ..inference.chart import Chart
from ..inference.covariance import Peak, Spread, estimate_at
from ..models.base import Model
from ..objective import Objective, Variability
from ..parameters import Parameter
from . import verdicts
from .uncertainty import Uncertainty

COV_TYPES = ("observed", "expected", "sandwich")


def conclude(
    objective: Objective,
    constraints: Constraints,
    summit: Summit,
    model_at: Callable[[Floats], Model],
    cov_type: str,
    rng: np.random.Generator,
    engine: Threads,
    *,
    met_tied_values: bool = False,
    spread: Spread | None = None,
    unseen: Flags = False,
    added: Sequence[Parameter] = (),
    has_profile: bool = True,
) -> dict[str, Any]:
    """The summit's states must be in their final order.

    `model_at` takes the reported point, whose entries are the constraints' and then any `added`.
    A `spread` stands in for the usual one of its `cov_type`.
    """
    top, converged = summit.evaluation, summit.stop == "maximum"
    spread = spread or _spread(objective, top.point, cov_type, rng)
    with np.errstate(all="ignore"):
        peak, parameters = Peak(top, constraints, summit.model), [*constraints.parameters, *added]
        estimate = estimate_at(
            peak, objective, constraints, parameters, spread if converged else None, unseen
        )
    if not converged:
        estimate = replace(estimate, cov=np.full_like(estimate.cov, np.nan))
    model = model_at(estimate.point)
    # The model may have tidied its values, as by wrapping an angle.
    point = np.concatenate([estimate.point[: len(parameters) - len(model.point)], model.point])
    tidied = np.where(constraints.closed, 0.0, (point - estimate.point)[: len(top.point)])
    top = replace(top, point=top.point + tidied)
    chart = Chart(objective, constraints, top, engine.map) if has_profile else None
    sentences = verdicts.on_search(summit, met_tied_values)
    return {
        "model": model,
        "loglik": peak.loglik,
        "n_params": constraints.n_free,
        "converged": converged,
        "warnings": sentences
        + (verdicts.on_parameters(estimate, len(constraints.parameters)) if converged else []),
        "cov_type": cov_type if converged else None,
        "_uncertainty": Uncertainty(model, replace(estimate, point=point), converged, chart),
    }


def _spread(
    objective: Objective, point: Floats, cov_type: str, rng: np.random.Generator
) -> Spread | None:
    def expected(axes: Floats) -> Variability:
        information = objective.expected(point, axes, rng)
        return Variability(information, information)

    if cov_type == "sandwich":
        return partial(objective.sandwich, point)
    return expected if cov_type == "expected" else None
