"""Check what the user asks for, assemble the layers below, and hand back a result."""

from .block_curves import block_errors, block_widths
from .custom import fit_custom
from .hmm import fit_hmm
from .hmm_result import HMMFit
from .loading import load
from .nested import likelihood_ratio
from .result import Fit
from .uncertainty import FitWarning

__all__ = [
    "Fit",
    "FitWarning",
    "HMMFit",
    "block_errors",
    "block_widths",
    "fit_custom",
    "fit_hmm",
    "likelihood_ratio",
    "load",
]
