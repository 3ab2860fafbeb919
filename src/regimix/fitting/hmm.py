"""`fit_hmm`."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..data import as_columns
from ..engines import Threads
from ..estimation.stages import Progress, Stages
from ..inference.covariance import at_maximum
from ..models import HMM
from ..models.likelihood import Likelihood
from ..models.passes import Passes
from ..models.series import Series
from ..parameters import whole_number
from . import options, structure, verdicts
from .result import Fit, FitWarning


def fit_hmm(
    y: Any,
    family: str | Mapping[Any, str] | None = None,
    states: int | None = None,
    *,
    block: int | None = None,
    initial: ArrayLike | Literal["stationary", "free"] | None = None,
    sequences: Any = None,
    start: HMM | None = None,
    tied: Iterable[Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    covariance: Literal["full", "diagonal", "spherical", "shared"] | None = None,
    cov_type: Literal["observed"] | None = None,
    max_iter: int = 200,
    seed: int | np.random.Generator | None = 0,
    threads: int | None = None,
    device: Literal["cpu"] = "cpu",
    progress: Progress | None = None,
) -> Fit:
    """Fit a hidden Markov model by maximum likelihood, with standard errors.

    Args:
        y: A list, an array, or a pandas or Polars series or frame. NaN is a missing value.
        family: "poisson", "exponential", "normal", "mvnormal" or "categorical", or a dict with
            one for each column.
        states: The number of hidden states. They come back in order of the first column's mean.
        block: Maximise Rydén's split-data likelihood, with blocks of this many rows.
        initial: The law of each sequence's first state: "stationary" (the default), "free"
            (estimated), or a vector. It is "free" by default if `start` has zeros there.
        sequences: Each row's sequence id.
        start: A model to climb from, in place of the search. It supplies `family` and `states`,
            its states keep their order, and its probabilities of exactly 0 stay 0.
        tied: Kinds of parameter that all states share, such as ["sd"], or lists of full names.
        fixed: Known values, such as {"sd[0]": 1.0} or {"transition[0,2]": 0}.
        covariance: The form of the "mvnormal" covariance matrices: "full", or that of `start`.
        cov_type: Standard errors come from the observed information.
        max_iter: The most steps that one climb may take, by EM and again by Newton's method.
        seed: Seeds the search. It is fixed by default, so a call repeats.
        threads: By default, every core. The result does not depend on it.
        device: Where the passes run.
        progress: Called now and then with the current task and the share of the work done.
    """
    options.choice(cov_type or "observed", "cov_type", ["observed"])
    options.choice(device, "device", ["cpu"])
    block = options.block_length(block, cov_type)
    columns, start = as_columns(y), options.adapted_start(start, covariance)
    form, n_states = options.emission_form(family, states, start, columns, covariance)
    options.require_tractable(form, n_states)
    series = Series.read(form, columns, sequences)
    single_rows = n_states > 1 and (block == 1 or len(series) == len(series.resumed))
    layout, constraints = structure.build(
        form, n_states, block, single_rows, initial, start, tied, fixed, covariance
    )
    options.require_enough(series.n_observed, n_states)
    likelihood = Likelihood(layout, Passes(series, block, Threads(threads), reuse=True))
    stages = Stages(
        likelihood,
        constraints,
        np.random.default_rng(seed),
        whole_number(max_iter, "max_iter"),
        progress or (lambda task, share: None),
    )
    with np.errstate(all="ignore"):  # a run that overflows is found by its result, and dropped
        likelihood.require_possible(constraints.project(layout.plain_point()[None])[0])
        summit = stages.from_start(layout.point(start)) if start else stages.from_anywhere()
        top = summit.evaluation
        unseen = single_rows & (np.arange(len(top.point)) < layout.transitions.stop)
        estimate = at_maximum(top, constraints, *layout.completed(top.point), unseen)
        estimate = estimate.permuted(layout.ordering(estimate.point))

    converged = summit.stop == "maximum"
    sentences = verdicts.on_search(summit, stages.met_tied_values)
    sentences += verdicts.on_chain(layout, estimate, converged, single_rows)
    sentences += verdicts.on_parameters(estimate, constraints) if converged else []
    fit = Fit(
        model=layout.model(estimate.point),
        loglik=estimate.loglik,
        n=series.n_observed,
        n_params=constraints.n_free,
        converged=converged,
        warnings=sentences,
        block=block,
        columns=tuple(column.name for column in series.source),
        sequence_column=series.sequence_column,
        missing_codes=(),
        _cov=estimate.cov if converged and block is None else np.full_like(estimate.cov, np.nan),
        _status=verdicts.statuses(estimate, constraints),
    )
    for sentence in fit.warnings:
        warnings.warn(sentence, FitWarning, stacklevel=2)
    return fit
