"""`fit_custom`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ..constraints import Constraints
from ..data import suggestion
from ..engines import Threads
from ..estimation.newton import maximise
from ..models import HMM
from ..models.custom import Custom, own_parameter
from ..models.intake import Intake
from ..models.likelihood import Likelihood
from ..models.passes import Passes
from ..parameters import Parameter, whole_number
from . import options, structure
from .hmm_conclusion import Request
from .hmm_result import HMMFit
from .result import announced


def fit_custom(
    y: Any,
    build: Callable[..., HMM],
    start: Mapping[str, float],
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    *,
    block: int | Literal["auto"] | None = None,
    sequences: Any = None,
    time: Any = None,
    step: Any = None,
    trials: Any = None,
    exposure: Any = None,
    cov_type: Literal["observed", "expected", "sandwich"] | None = None,
    max_iter: int = 200,
    seed: int | np.random.Generator | None = 0,
    threads: int | None = None,
) -> HMMFit:
    """Fit a hidden Markov model that is any smooth function of some parameters φ.

    The fit's `params` are φ, and its `derived()` values include the model's own parameters.

    Args:
        build: Takes φ by name, and returns an `HMM` of one form.
        start: Each parameter's name and first value. The fit climbs from there, with no search.
        bounds: The least and the greatest value of some parameters, with None for no limit.

    The other arguments are those of `fit_hmm`.
    """
    request = Request.of(
        block, cov_type, whole_number(max_iter, "max_iter"), seed, Threads(threads)
    )
    parameters, phi = _parameters(start, bounds or {})
    model = build(**dict(zip(start, phi.tolist(), strict=True)))
    if not isinstance(model, HMM):
        raise ValueError(f"`build` must return an HMM, not {type(model).__name__}.")
    if model.designs:
        raise ValueError("`build` must give a model with no formulas. Fit those by `fit_hmm`.")
    structure.require_stationary(model.layout, block)
    about = {"sequences": sequences, "time": time, "step": step, "threads": threads}
    intake = Intake.of(y, about | {"trials": trials, "exposure": exposure})
    intake = replace(intake, columns=options.held(intake.columns))
    options.emission_form(None, None, model, intake.columns, None)
    series = intake.series(model.emission)
    likelihood = Likelihood(model.layout, Passes(series, request.first_block, request.engine, True))
    objective = Custom(likelihood, build, parameters, 1e-6 * np.where(phi == 0, 1.0, abs(phi)))
    constraints = Constraints(parameters, {})
    with np.errstate(all="ignore"):  # a step that overflows is found by its result, and undone
        likelihood.require_possible(model.point)
        summit = maximise(objective, constraints, phi, request.max_steps)
    return announced(request.conclude(objective, constraints, summit, added=model.parameters()))


def _parameters(start: Any, bounds: Mapping[str, Any]) -> tuple[list[Parameter], Any]:
    if not (isinstance(start, Mapping) and start):
        raise ValueError('start must map each parameter\'s name to a value, such as {"p": 0.1}.')
    for name in bounds.keys() - start.keys():
        raise ValueError(
            f'`bounds` names "{name}", but `start` does not. {suggestion(name, [*start])}'
        )
    parameters = []
    for name, value in start.items():
        try:
            low, high = bounds.get(name, (None, None))
            low = -math.inf if low is None else float(low)
            high = math.inf if high is None else float(high)
            inside = low < float(value) < high
        except (TypeError, ValueError):
            raise ValueError(
                f'Give "{name}" one number to start from, and bounds such as (0, None).'
            ) from None
        if not inside:
            raise ValueError(
                f'"{name}" starts at {value}. Start it strictly between {low:g} and {high:g}.'
            )
        parameters.append(own_parameter(name, low, high))
    return parameters, np.array([*start.values()], dtype=float)
