"""Fit mixtures in which a whole group of rows shares one class."""

from .fit import fit_mixture
from .result import MixtureFit

__all__ = ["MixtureFit", "fit_mixture"]
