"""Hidden Markov models with standard errors, fitted fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import datasets

if TYPE_CHECKING:
    from .families import Categorical, Exponential, MVNormal, Normal, Poisson
    from .fitting import Fit, FitWarning, fit_hmm, load
    from .models import HMM

__version__ = "0.1.0"
__all__ = [
    "HMM",
    "Categorical",
    "Exponential",
    "Fit",
    "FitWarning",
    "MVNormal",
    "Normal",
    "Poisson",
    "datasets",
    "fit_hmm",
    "load",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `regimix --help` need not wait for Numba and pandas."""
    if name in __all__:
        for layer in ("families", "models", "fitting"):
            if name in (module := import_module(f".{layer}", __name__)).__all__:
                globals()[name] = value = getattr(module, name)
                return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
