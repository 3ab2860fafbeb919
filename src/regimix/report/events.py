"""The sections of a Markov-modulated Poisson process's report."""

from collections.abc import Iterator

from .. import plots
from ..fitting.mmpp import MMPPFit
from . import figures, series
from .page import Html

KEY = (
    "rate[i] is the rate of events in state i, and generator[i,j] that of switches from i to j. "
    "dwell is a state's mean stay, and stationary is its share of the time in the long run."
)


def around(estimates: list[Html], fit: MMPPFit) -> list[Html]:
    check = figures.optional("Residual check", series.residuals(fit))
    return [figures.optional("Intensity", _intensity(fit)), *estimates, check]


def _intensity(fit: MMPPFit) -> Iterator[Html]:
    caption = "The expected rate of events, given all of them, over the rate observed."
    yield figures.drawn(caption, plots.intensity, fit)
    yield series.stays(fit)
