"""Check what the user asks for, assemble the layers below, and hand back a result."""

from .hmm import fit_hmm
from .result import Fit, FitWarning, load

__all__ = ["Fit", "FitWarning", "fit_hmm", "load"]
