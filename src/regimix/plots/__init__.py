"""Plots of a fit. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

from .densities import densities
from .effects import effects
from .events import intensity
from .fan import forecast
from .groups import groups
from .residuals import autocorrelation, qq
from .series import probabilities, regimes
from .tables import block_lengths, estimates

__all__ = [
    "autocorrelation",
    "block_lengths",
    "densities",
    "effects",
    "estimates",
    "forecast",
    "groups",
    "intensity",
    "probabilities",
    "qq",
    "regimes",
]
