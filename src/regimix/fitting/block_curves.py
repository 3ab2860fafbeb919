"""The curves of Rydén's Figures 1 and 2, which show how long a block should be."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..data import as_columns
from ..engines import Threads
from ..inference import bootstrap
from ..inference.chart import Chart
from ..inference.covariance import Peak
from ..inference.intervals import quantile
from ..models import HMM, split_covariance
from ..models.likelihood import Likelihood
from ..models.passes import Passes
from ..models.series import Series
from ..parameters import whole_number
from .hmm_result import HMMFit

BLOCKS = (2, 3, 5, 7, 10, 15, 20, 30, 40, 50)


def block_errors(
    source: HMM | HMMFit,
    n: int | None = None,
    blocks: Iterable[int] = BLOCKS,
    *,
    runs: int = 200,
    seed: int = 0,
) -> pd.DataFrame:
    """Figure 1: each split-data estimate's error over the exact one's, by block length.

    Errors are root mean squares over `runs` series drawn from a model (of `n` rows) or from a fit
    (shaped as its data). The paper shows a single run.
    """
    chart, runs = _chart(source, n, seed), whole_number(runs, "runs")
    truth = chart.objective.reported(chart.top.point[None])[0]

    def error(block: int | None) -> Floats:
        refits = bootstrap.refits(chart, chart.objective.split(block), runs, seed)
        return np.sqrt(np.nanmean((refits - truth) ** 2, axis=0))

    exact = error(None)
    return _table(chart, blocks, lambda m: error(m) / exact, "relative error")


def block_widths(
    source: HMM | HMMFit,
    n: int | None = None,
    blocks: Iterable[int] = BLOCKS,
    *,
    level: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """Figure 2: half of each interval's width by Theorem 4, over the parameter, by block length.

    A model needs the number of rows `n`. A fit has its own.
    """
    chart = _chart(source, n, seed)
    point, axes = chart.top.point, Peak(chart.top, chart.constraints).axes
    likelihood, own_point, own_axes = chart.objective.underlying(point, axes)

    def width(block: int) -> Floats:
        if reason := split_covariance.obstacle(likelihood, own_point, block):
            raise ValueError(
                f"Theorem 4 does not apply, as {reason}. Change `blocks`, or use `block_errors`."
            )
        rng = np.random.default_rng(seed)
        cycles = split_covariance.cycles_like(likelihood, own_point, own_axes, block, rng)
        variance = np.vecdot(axes @ cycles.cov(), axes) * block / likelihood.n_rows
        return quantile(level, np.array([np.inf])) * np.sqrt(variance) / abs(point)

    return _table(chart, blocks, width, "relative half-width")


def _chart(source: Any, n: int | None, seed: int) -> Any:
    """Around the model itself, with the expected information on `n` rows."""
    model = source.model if isinstance(source, HMMFit) else source
    if isinstance(model, HMM) and model.designs:
        raise ValueError("These curves need blocks that are alike. Use a model with no formulas.")
    if isinstance(source, HMMFit) and n is None:
        source._uncertainty.require_errors()
        return source._uncertainty.checked_chart("Comparing block lengths")
    if not isinstance(model, HMM) or n is None:
        raise ValueError("Pass a fit of a hidden Markov model, or a model and its rows `n`.")
    layout, rng = HMM(model.emission, model.transition).layout, np.random.default_rng(seed)
    series = Series.read(model.emission, as_columns(model.simulate(n, rng)[0]), None)
    objective = Likelihood(layout, Passes(series, None, Threads()))
    constraints = split_covariance.usual_constraints(layout, model.point)
    point, repeats = constraints.project(model.point[None])[0], math.ceil((1 << 20) / n)
    top = objective.simulated(point, rng, repeats).evaluate(point, missing=True)
    assert top.missing is not None
    top = replace(
        top, score=0 * point, complete=top.complete / repeats, missing=top.missing / repeats
    )
    return Chart(objective, constraints, top, Threads().map)


def _table(chart: Chart, blocks: Iterable[int], row: Any, title: str) -> pd.DataFrame:
    """A column for each free parameter. A distribution's largest entry follows from the others."""
    peak = Peak(chart.top, chart.constraints)
    if peak.flat.any():
        raise ValueError("Some parameters are not identified (condition C4). Use fewer states.")
    free, blocks = peak.inner.free, blocks if isinstance(blocks, Iterable) else [blocks]
    names = pd.Index([chart.constraints.parameters[n].name for n in free], name=title)
    lengths = pd.Index([whole_number(block, "block") for block in blocks], name="block")
    with np.errstate(all="ignore"):
        return pd.DataFrame([row(m)[free] for m in lengths], lengths, names)
