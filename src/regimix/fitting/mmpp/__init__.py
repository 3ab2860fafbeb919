"""Fit a Markov-modulated Poisson process to event times."""

from .fit import fit_mmpp
from .result import MMPPFit

__all__ = ["MMPPFit", "fit_mmpp"]
