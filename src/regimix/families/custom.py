"""The base of a user's own family, written in plain NumPy or SciPy."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import Flags, Floats
from ..data import Column
from ..kernels.memory import scratch, spread
from ..kernels.vector_math import LANES
from ..parameters import bounds_of
from .differences import Differences
from .univariate import REMEDY, Univariate

_SUPPORTS = ["real", "positive", "nonnegative", "unit"]
_NEEDED = "name", "supports", "log_density", "rough"
_RUNAWAY = 1e10  # a positive parameter that has moved by this factor is chasing a single value


class CustomFamily(Univariate):
    """A subclass has a `name`, lists its `supports`, and writes these static methods.

    - `log_density(y, *parameters)`, with all constants, on arrays that broadcast;
    - `rough(y)`, parameters that roughly fit all of the observed values;
    - if it is to be simulated, checked or forecast, `law(*parameters)`, a SciPy distribution.

    `draw(rng, *parameters)` may stand in for `law` in simulations. Counts set `discrete = True`.
    """

    log_density: ClassVar[Callable[..., Any]]

    def __init__(self, *values: Any, **named: Any) -> None:
        kinds = [
            inspect.Parameter(k, inspect.Parameter.POSITIONAL_OR_KEYWORD) for k in self.supports
        ]
        super().__init__(**inspect.Signature(kinds).bind(*values, **named).arguments)

    def __init_subclass__(cls) -> None:
        if not vars(cls).keys() & _NEEDED:  # a class reaches a cluster empty, and is filled there
            return
        for needed in _NEEDED:
            if not getattr(cls, needed, None):
                raise ValueError(f"{cls.__name__} needs `{needed}`. See help(CustomFamily).")
        for kind, support in cls.supports.items():
            if support not in _SUPPORTS:
                raise ValueError(f'"{kind}" cannot be {support!r}. Choose from {_SUPPORTS}.')
            if hasattr(CustomFamily, kind) or kind in ("name", "table", "family", "columns"):
                raise ValueError(f'Every family has a "{kind}" already. Rename the parameter.')
        cls.n_extra = 2 * len(cls.supports) ** 2
        super().__init_subclass__()

    @classmethod
    def law(cls, *parameters: Floats) -> Any:
        raise ValueError(
            f'The "{cls.name}" family has no sampler or cdf. Give its class a method `law` that '
            "returns a SciPy distribution."
        )

    @classmethod
    def draw(cls, rng: np.random.Generator, *parameters: Floats) -> Any:
        return cls.law(*parameters).rvs(size=len(parameters[0]), random_state=rng)

    @classmethod
    def expectation(cls, *parameters: Floats) -> Floats:
        """Without a `law`, states are ordered by the first parameter."""
        return cls.law(*parameters).mean() if cls._has_law() else parameters[0]

    @classmethod
    def _has_law(cls) -> bool:
        return inspect.getattr_static(cls, "law") is not vars(CustomFamily)["law"]

    @classmethod
    def pooled(cls, columns: list[Column]) -> Self:
        with np.errstate(all="ignore"):
            family = super().pooled(columns)
            columns[0].numbers().forbid(
                lambda y: (y == y) & ~np.isfinite(cls.log_density(1.0 * y, *family.table[0])),
                f"{family!r} gives it no finite log density. {REMEDY}",
            )
        return family

    def collapsed(self, tables: Floats) -> Flags:
        positive = [entry.support == "positive" and not self.discrete for entry in self.entries]
        change = np.log(tables[..., positive] / self.table[:, positive].mean(axis=0))
        return (abs(change) > np.log(_RUNAWAY)).any(axis=-1)

    def log_width(self, tables: Floats) -> Floats:
        if self.discrete or not self._has_law():
            return super().log_width(tables)
        low, high = self.law(*tables.T[..., None]).ppf([0.25, 0.75]).T
        return np.log(np.maximum(high - low, 1e-300))

    def em_step(self, tables: Floats, means: Floats) -> Floats:
        """Newton's step, but never longer than the scores' outer product allows."""
        k = len(self.entries)
        outer, hessian = np.moveaxis(means[..., k:].reshape(*tables.shape[:-1], 2, k, k), -3, 0)
        unit = (outer + abs(hessian)).diagonal(axis1=-2, axis2=-1).clip(1e-300) ** -0.5
        outer, hessian = (x * unit[..., None] * unit[..., None, :] for x in (outer, hessian))
        sizes, axes = np.linalg.eigh(np.nan_to_num(-hessian - outer).clip(-1e9, 1e9))
        information = np.nan_to_num(outer) + axes * sizes.clip(1e-9)[..., None, :] @ axes.mT
        step = unit * np.vecdot(np.linalg.pinv(information), (unit * means[..., :k])[..., None, :])
        low, high = bounds_of(self.entries)
        return tables + step.clip(0.8 * (low - tables), 0.8 * (high - tables))

    def prepare(self, tables: Floats) -> Floats:
        return spread(tables)

    def add_log_density(self, prepared: Floats, values: Floats, out: Floats, first: bool) -> None:
        out[:] = self._differences(prepared, values).log_density.mT + (0.0 if first else out)

    def totals(self, prepared: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The extra totals are the scores' outer product and the Hessian."""
        r, k = prepared.shape[:2]
        differences, weights = self._differences(prepared, values), weights.mT.copy()
        score, (outer, hessian) = np.zeros((k, r, LANES)), np.zeros((2, k, k, r, LANES))
        for steps, slopes, bends in differences.derivatives():
            weighted = slopes * weights[..., steps]
            score += weighted.sum(axis=-1)
            outer += np.vecdot(weighted[:, None], slopes)
            hessian += np.vecdot(bends, weights[..., steps])
        sums = np.vstack([score, *outer, *hessian]).swapaxes(0, 1)
        return sums, np.vecdot(weights, differences.seen)[:, None].repeat(sums.shape[1], axis=1)

    def scores(self, prepared: Floats, values: Floats) -> Floats:
        out = scratch("scores", *prepared.shape[:2], *values.shape[1:])
        for steps, slopes, _ in self._differences(prepared, values).derivatives():
            out[:, :, steps] = slopes.transpose(1, 0, 3, 2)
        return out

    def curvature(self, prepared: Any, values: Floats, weights: Floats) -> Floats:
        k = len(self.entries)
        return self.totals(prepared, values, weights)[0][:, -k * k :].sum(-1).reshape(-1, k, k)

    def _differences(self, prepared: Floats, values: Floats) -> Differences:
        return Differences(type(self).log_density, self.entries, prepared, values[0])
