"""`fit_hmm`."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..data import as_columns
from ..engines import Threads
from ..estimation.constraints import Constraints
from ..estimation.search import Search
from ..families import Family
from ..inference.covariance import at_maximum
from ..models import HMM, chain, points
from ..models.hmm import checked_initial
from ..models.likelihood import Likelihood
from ..models.passes import Passes
from ..models.series import Series
from ..parameters import whole_number
from . import options
from .result import Fit, FitWarning


def fit_hmm(y, family, states, *, block=None, initial="stationary", sequences=None, tied=None, fixed=None, covariance="full", seed=0, threads=None):
    columns = as_columns(y)
    pooled = options.pooled_family(family, columns, covariance)
    series = Series.read(pooled, columns, sequences)
    parameters = points.parameters(pooled, states)
    known = options.fixed_values(parameters, fixed)
    layout = points.Layout(pooled, states, initial == "stationary", True)
    if layout.stationary:
        known |= dict.fromkeys(range(len(parameters))[layout.initials], 1 / states)
    constraints = Constraints(parameters, known, options.ties(parameters, tied) + options.covariance_ties(parameters, covariance))
    likelihood = Likelihood(layout, Passes(series, block, Threads(threads), reuse=True))
    with np.errstate(all="ignore"):
        summit = Search(likelihood, constraints, np.random.default_rng(seed), 200).run()
    estimate = at_maximum(summit.evaluation, constraints, *layout.completed(summit.evaluation.point))
    return summit, estimate, layout
