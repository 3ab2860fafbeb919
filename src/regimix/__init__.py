"""Hidden Markov models and grouped mixtures with honest uncertainty, fitted fast."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import datasets

if TYPE_CHECKING:
    from .families import (
        Beta,
        Binomial,
        Categorical,
        CustomFamily,
        Exponential,
        FieldEffect,
        Gamma,
        LogNormal,
        MVNormal,
        NegBinomial,
        Normal,
        Poisson,
        Student,
        VonMises,
        ZeroInflated,
    )
    from .fitting import (
        Fit,
        FitWarning,
        block_errors,
        block_widths,
        fit_custom,
        fit_hmm,
        likelihood_ratio,
        load,
    )
    from .fitting.mixture import fit_mixture
    from .fitting.mmpp import fit_mmpp
    from .models import HMM
    from .models.mixture import GroupStatistics, Mixture
    from .models.mmpp import MMPP
    from .stored import scan

__version__ = "0.3.0"
__all__ = [
    "HMM",
    "MMPP",
    "Beta",
    "Binomial",
    "Categorical",
    "CustomFamily",
    "Exponential",
    "FieldEffect",
    "Fit",
    "FitWarning",
    "Gamma",
    "GroupStatistics",
    "LogNormal",
    "MVNormal",
    "Mixture",
    "NegBinomial",
    "Normal",
    "Poisson",
    "Student",
    "VonMises",
    "ZeroInflated",
    "block_errors",
    "block_widths",
    "datasets",
    "fit_custom",
    "fit_hmm",
    "fit_mixture",
    "fit_mmpp",
    "likelihood_ratio",
    "load",
    "scan",
]
_HOMES = (
    "families",
    "models",
    "fitting",
    "models.mixture",
    "fitting.mixture",
    "models.mmpp",
    "fitting.mmpp",
    "stored",
)
_MODULES = "estimators", "imagery", "plots", "report"


def __getattr__(name: str) -> Any:
    """Import on first use, so that `regimix --help` need not wait for Numba and pandas."""
    if name in _MODULES:
        return _imported(name)
    if name == "map_fields":  # not in `__all__`, as it needs the geo extra
        return _imported("imagery").map_fields
    for home in _HOMES if name in __all__ else ():
        if name in (module := _imported(home)).__all__:
            globals()[name] = value = getattr(module, name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _imported(module: str) -> Any:
    """With the garbage collector paused, as it would search what imports make again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return import_module(f".{module}", __name__)
    finally:
        if was_enabled:
            gc.enable()


def __dir__() -> list[str]:
    return __all__
