"""Check what the user asks for, assemble the layers below, and hand back a result."""

from .custom import fit_custom
from .hmm import fit_hmm
from .hmm_result import HMMFit
from .result import Fit
from .storage import load
from .uncertainty import FitWarning

__all__ = ["Fit", "FitWarning", "HMMFit", "fit_custom", "fit_hmm", "load"]
