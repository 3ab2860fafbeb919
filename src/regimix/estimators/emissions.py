"""The three estimators. Each only says how its attributes and a family stand for each other."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array, Floats
from ..data import as_columns
from ..families import Categorical, Family, Independent, MVNormal, Poisson
from ..fitting import options
from ..parameters import checked
from .base import BaseHMM

_COVARIANCES = {"diag": "diagonal", "full": "full", "spherical": "spherical", "tied": "shared"}
_MOST_SYMBOLS = 10**7  # `emissionprob_` has a column for each, seen or not


@dataclass(init=False, eq=False, repr=False)
class GaussianHMM(BaseHMM):
    """Normal rows, with `means_` (states, features) and `covars_`."""

    covariance_type: str = "diag"
    params: str = "stmc"
    init_params: str = "stmc"
    _kinds: ClassVar = {"means_": "mean", "covars_": "cov"}

    def __init__(self, n_components: int = 1, covariance_type: str = "diag", **more: Any) -> None:
        super().__init__(n_components, covariance_type=covariance_type, **more)

    @property
    def covars_(self) -> Floats:
        """Read as whole matrices. Written so too, or in the short form of `covariance_type`."""
        short = self._covars
        if short.ndim == 3:
            return short
        if self.covariance_type == "tied":
            return np.tile(short, (self.n_components, 1, 1))
        d = np.shape(self.means_)[-1] if hasattr(self, "means_") else self.n_features
        shapes: dict[str, list[tuple[int, ...]]] = {"diag": [(d,)], "spherical": [(), (1,), (d,)]}
        if short.shape[1:] not in shapes.get(self.covariance_type, []):
            raise ValueError(
                f"covars_ has shape {short.shape}, which does not suit covariance_type="
                f"{self.covariance_type!r} and {d} features. Give (states, features, features)."
            )
        return short.reshape(len(short), -1, 1) * np.eye(d)

    @covars_.setter
    def covars_(self, value: Any) -> None:
        self._covars = np.array(value, dtype=float, ndmin=1)

    def _emission(self, **attributes: Any) -> Family:
        options.choice(self.covariance_type, "covariance_type", list(_COVARIANCES))
        diagonal = self.covariance_type in ("diag", "spherical")
        return MVNormal(attributes["means_"], attributes["covars_"], diagonal=diagonal)

    def _adopt_emission(self, emission: MVNormal) -> None:
        self.means_: Floats = emission.mean.copy()
        self.covars_ = emission.cov

    def _search(self, X: Array) -> tuple[dict[str, Any], dict[str, Any]]:
        form = _COVARIANCES.get(self.covariance_type)
        pooled = MVNormal.pooled(as_columns(X), diagonal=True)
        everyone, self.n_features = [0] * self.n_components, pooled.n_columns
        rough = {"means_": pooled.mean[everyone], "covars_": pooled.cov[everyone]}
        return {"family": "mvnormal", "covariance": form}, rough

    def _n_emission_params(self, emission: Family) -> int:
        (r, k), d = emission.table.shape, emission.n_columns
        return r * d + {"spherical": r, "tied": k - d}.get(self.covariance_type, r * (k - d))


@dataclass(init=False, eq=False, repr=False)
class PoissonHMM(BaseHMM):
    """Counts, independent given the state, with `lambdas_` (states, features)."""

    params: str = "stl"
    init_params: str = "stl"
    _kinds: ClassVar = {"lambdas_": "rate"}

    def _emission(self, **attributes: Any) -> Family:
        rates = checked(attributes["lambdas_"], "lambdas_", "nonnegative", 2)
        parts = {n: Poisson(rate) for n, rate in enumerate(rates.T)}
        return Independent(parts) if len(parts) > 1 else parts[0]

    def _adopt_emission(self, emission: Family) -> None:
        self.lambdas_ = emission.table.copy()

    def _search(self, X: Array) -> tuple[dict[str, Any], dict[str, Any]]:
        self.n_features = d = len(as_columns(X))
        family = dict.fromkeys(range(d), "poisson") if d > 1 else "poisson"
        return {"family": family}, {"lambdas_": np.ones((self.n_components, d))}

    def _n_emission_params(self, emission: Family) -> int:
        return emission.table.size


@dataclass(init=False, eq=False, repr=False)
class CategoricalHMM(BaseHMM):
    """Symbols from 0 to `n_features` - 1 in one column, with `emissionprob_` (states, symbols)."""

    n_features: int | None = None
    params: str = "ste"
    init_params: str = "ste"
    _kinds: ClassVar = {"emissionprob_": "prob"}

    def _emission(self, **attributes: Any) -> Family:
        return Categorical(checked(attributes["emissionprob_"], "emissionprob_", "probability", 2))

    def _adopt_emission(self, emission: Categorical) -> None:
        """A symbol that the data never shows has no chance."""
        symbols = np.array(emission.levels)
        self.n_features = max(self.n_features or 0, int(symbols.max()) + 1)
        self.emissionprob_ = np.zeros((self.n_components, self.n_features))
        self.emissionprob_[:, symbols] = emission.prob

    def _search(self, X: Array) -> tuple[dict[str, Any], dict[str, Any]]:
        most = self.n_features or _MOST_SYMBOLS
        as_columns(X)[0].numbers().forbid(
            lambda y: (y < 0) | (y > np.floor(y)) | (y >= most),
            f"symbols must be whole numbers from 0 to {most - 1}. Check them and n_features.",
        )
        return {"family": "categorical"}, {"emissionprob_": np.ones((self.n_components, 1))}

    def _n_emission_params(self, emission: Family) -> int:
        return emission.table.size - emission.n_states
