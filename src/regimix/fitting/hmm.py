"""`fit_hmm`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..engines import Threads, wants_card
from ..estimation.stages import Progress, Stages
from ..models import HMM
from ..models.intake import Intake
from ..models.likelihood import Likelihood
from ..models.logits import LogitLayout, LogitLikelihood
from ..models.passes import Passes
from ..parameters import whole_number
from . import driven, logit_structure, options, selection, structure
from .formulas import centre
from .hmm_conclusion import Request
from .hmm_result import HMMFit
from .result import announced


def fit_hmm(
    y: Any,
    family: str | Mapping[Any, str] | None = None,
    states: int | Iterable[int] | None = None,
    *,
    block: int | Literal["auto"] | None = None,
    initial: ArrayLike | Literal["stationary", "free"] | None = None,
    sequences: Any = None,
    time: Any = None,
    step: Any = None,
    trials: Any = None,
    exposure: Any = None,
    data: Any = None,
    formulas: Mapping[str, str] | None = None,
    start: HMM | None = None,
    tied: Iterable[Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    covariance: Literal["full", "diagonal", "spherical", "shared"] | None = None,
    cov_type: Literal["observed", "expected", "sandwich"] | None = None,
    max_iter: int = 200,
    seed: int | np.random.Generator | None = 0,
    threads: int | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    progress: Progress | None = None,
    _any_order: bool = False,
) -> HMMFit:
    """Fit a hidden Markov model by maximum likelihood, with standard errors.

    Args:
        y: A list, an array, or a pandas or Polars series or frame. NaN is a missing value.
            Stored data is streamed: a memory map, a Zarr array, `scan(path)`, or a Dask collection.
        family: A name such as "poisson" or "normal", or a dict with one for each column.
        states: The number of hidden states. They come back in order of the first column's mean.
            Several numbers, such as range(1, 5), are compared, and BIC chooses.
        block: Maximise Rydén's split-data likelihood, with blocks of this many rows. "auto" takes
            the shortest whose intervals are within about 5% of the exact fit's.
        initial: The law of each sequence's first state: "stationary" (the default), "free"
            (estimated), or a vector. It is "free" by default if `start` has zeros there.
        sequences: Each row's sequence id.
        time: Each row's time; by default a date index. Skipped steps become missing values.
        step: The time between rows, such as "D", if it should not be inferred.
        trials: For "binomial": one number, or one for each row.
        exposure: For counts: what each row's mean is multiplied by.
        data: A frame with the covariates, unless `y` holds them.
        formulas: What depends on covariates, such as {"transition": "~ x", "mean": "~ lag(y)"}.
            A row's covariates drive the move out of that row.
        start: A model to climb from, in place of the search. It supplies `family` and `states`,
            its states keep their order, and its probabilities of exactly 0 stay 0.
        tied: Kinds of parameter that all states share, such as ["sd"], or lists of full names.
        fixed: Known values, such as {"sd[0]": 1.0} or {"transition[0,2]": 0}.
        covariance: The form of the "mvnormal" covariance matrices: "full", or that of `start`.
        cov_type: "observed" or "expected" information, or a "sandwich" that holds when the model
            is wrong. By default "observed"; for a split fit, "expected" (Rydén's Theorem 4) where
            that applies, and otherwise "sandwich".
        max_iter: The most steps that one climb may take, by EM and again by Newton's method.
        seed: Seeds the search. It is fixed by default, so a call repeats.
        threads: By default, every core. The result does not depend on it.
        device: "cuda" climbs on an NVIDIA GPU, with the `cuda` extra. It has not been run on one.
        progress: Called now and then with the current task and the share of the work done.
    """
    uses_card = wants_card(device)
    request = Request.of(
        block, cov_type, whole_number(max_iter, "max_iter"), seed, Threads(threads)
    )
    orders = selection.orders(states, "states")
    if orders and (block is not None or start is not None):
        extra = "start" if block is None else "block"
        raise ValueError(f"To compare numbers of states by BIC, leave out `{extra}`.")
    start = options.adapted_start(start, covariance)
    about = {"sequences": sequences, "time": time, "step": step, "data": data, "threads": threads}
    about |= {"trials": trials, "exposure": exposure}
    intake = Intake.of(y, about, family, bool(formulas or (start and start.designs)))
    intake = replace(intake, columns=options.held(intake.columns))
    form, most = options.emission_form(
        family, max(orders) if orders else states, start, intake.columns, covariance
    )
    options.require_tractable(form, most)
    series, form, driving, start = driven.read(form, start, formulas, intake)
    options.require_tractable(form, most, driving)
    driven.require_valid(form, driving, block, cov_type)
    options.require_enough(series.n_observed, most)
    single_rows = block == 1 or len(series) == len(series.resumed)

    def solve(n_states: int, smaller: Any, report: Progress) -> tuple[HMMFit, Any, Any]:
        given = initial, start, tied, fixed, covariance
        layout, constraints, unseen = (
            logit_structure.build(form, driving, n_states, *given)
            if driving and n_states > 1
            else structure.build(form, n_states, block, single_rows and n_states > 1, *given)
        )
        centre(layout, constraints)
        if _any_order:
            layout.numbering = replace(layout.numbering, penalty=0.0)
        passes = Passes(series, request.first_block, request.engine, True)
        climbed = likelihood = (
            LogitLikelihood(layout, passes)
            if isinstance(layout, LogitLayout)
            else Likelihood(layout, passes)
        )
        if uses_card:
            from ..models.card import on_card

            climbed = on_card(likelihood)
        stages = Stages(climbed, constraints, request.rng, request.max_steps, report)
        likelihood.require_possible(constraints.project(layout.plain_point()[None])[0])
        if start:
            summit = stages.from_start(driven.start_point(layout, start))
        else:
            summit = stages.from_anywhere(driven.enlarged(smaller, layout))
        top = summit.evaluation.permuted(layout.ordering(summit.evaluation.point))
        summit = replace(summit, evaluation=top)
        fit = request.conclude(likelihood, constraints, summit, stages.met_tied_values, unseen)
        return fit, partial(climbed.best_path_loglik, top.point), (layout, top.point)

    return announced(selection.best_of(orders, most, "states", progress, solve))
