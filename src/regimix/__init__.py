"""Hidden Markov models with standard errors, fitted fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import datasets

if TYPE_CHECKING:
    from .families import Categorical, Exponential, MVNormal, Normal, Poisson
    from .fitting import Fit, FitWarning, fit_hmm, load
    from .models import HMM

__version__ = "0.1.0"
_HOMES = {
    "families": "Beta Binomial Categorical Exponential FieldEffect CustomFamily Gamma LogNormal "
    "MVNormal NegBinomial Normal Poisson Student VonMises ZeroInflated",
    "models": "HMM",
    "models.mixture": "Mixture GroupStatistics",
    "fitting": "Fit FitWarning block_errors block_widths fit_custom fit_hmm likelihood_ratio load",
    "fitting.mixture": "fit_mixture",
    "models.mmpp": "MMPP",
    "fitting.mmpp": "fit_mmpp",
    "imagery": "map_fields",
}
_MODULES = ("estimators", "imagery", "plots", "report")
__all__ = [
    "HMM",
    "Categorical",
    "Exponential",
    "Fit",
    "FitWarning",
    "MVNormal",
    "Normal",
    "Poisson",
]
__all__ += ["datasets", "fit_hmm", "load"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `regimix --help` need not wait for Numba and pandas."""
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    for home, names in _HOMES.items():
        if name in names.split():
            globals()[name] = value = getattr(import_module(f".{home}", __name__), name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
