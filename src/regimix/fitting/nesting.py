"""How a smaller fit lies within a larger one: by known or tied values, or by fewer terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..covariates import Coefficient
from ..covariates.centring import Centring
from ..covariates.syntax import INTERCEPT
from ..data import Column
from ..inference.chart import Chart
from ..models.series import Series
from .result import Fit


@dataclass(frozen=True)
class Nesting:
    """Of fits with the same formulas."""

    smaller: Fit
    larger: Fit

    @staticmethod
    def of(smaller: Fit, larger: Fit, null: Chart, full: Chart) -> "Nesting":
        """Refuses fits that are not nested."""
        if smaller.n_params >= larger.n_params:
            raise ValueError(
                f"The fits have {smaller.n_params} and {larger.n_params} free parameters. Pass the "
                "one with fewer first. Compare models that are not nested by their BIC."
            )
        alike = _form(smaller) == _form(larger)
        if alike and (added := _added_terms(smaller, larger)):
            nesting: Nesting = ByTerms(smaller, larger, added)
        elif alike and smaller.model.emission.entries == larger.model.emission.entries:
            nesting = Nesting(smaller, larger)
        else:
            raise ValueError(
                "The fits differ in their model, family or `block`. Make those the same."
            )
        nesting.require_same_data(null, full)
        if _is_ruled_out(smaller, full) or larger.loglik < smaller.loglik - 1e-3:
            raise ValueError(
                "The smaller model is not a special case of the larger, or the larger fit missed "
                "its maximum. Check `tied` and `fixed`, or compare the fits by their BIC."
            )
        return nesting

    @property
    def df(self) -> int:
        return self.larger.n_params - self.smaller.n_params

    @property
    def is_regular(self) -> bool:
        """Whether the smaller model lies inside the larger one, and not on its edge."""
        ours, theirs = (fit.model.emission.n_states for fit in (self.smaller, self.larger))
        return ours == theirs and self.larger.converged and self._is_inside()

    def require_same_data(self, null: Chart, full: Chart) -> None:
        with np.errstate(all="ignore"):
            again = null.objective.on_data_of(full.objective).scores(null.top.point[None])[0][0]
        if not abs(again - null.top.loglik) <= 1e-6 + 1e-9 * abs(again):
            raise ValueError("The fits are to different data. Fit both models to the same rows.")

    def require_drawable(self) -> None:
        """Refuse a bootstrap, if it cannot be had."""

    def weights(self) -> Floats:
        """The statistic is a sum of chi-squared terms with these weights: the sandwich over the
        naive variance, along the directions that the smaller model rules out."""
        smaller, larger = self.smaller, self.larger
        size, estimate = len(larger.model.point), larger._estimate
        assert estimate.naive is not None
        known = np.flatnonzero(estimate.status[-size:] == "estimated") - size
        naive, cov, allowed = (
            np.nan_to_num(m[np.ix_(known, known)])
            for m in (estimate.naive, estimate.cov, smaller._estimate.cov)
        )
        se = np.sqrt(naive.diagonal())
        sizes, directions = np.linalg.eigh(naive / se / se[:, None])
        whiten = directions[:, sizes > 1e-8] / np.sqrt(sizes[sizes > 1e-8]) / se[:, None]
        tested = whiten @ np.linalg.eigh(whiten.T @ allowed @ whiten)[1][:, : self.df]
        return np.linalg.eigvalsh(tested.T @ cov @ tested)

    def _is_inside(self) -> bool:
        smaller, larger = self.smaller, self.larger
        point, parameters = smaller.model.point, smaller.model.parameters()
        ours, theirs = (fit._estimate.status[-len(point) :] for fit in (smaller, larger))
        at_end = np.array([value in p.bounds for value, p in zip(point, parameters, strict=True)])
        shared = (theirs == "fixed") | (ours == "boundary") & (theirs == "boundary")
        on_edge = (at_end | (theirs == "boundary")) & ~shared
        return not (on_edge.any() or "unidentified" in ours or "unidentified" in theirs)


@dataclass(frozen=True)
class ByTerms(Nesting):
    added: list[str]  # the coefficients that only the larger fit has

    def require_same_data(self, null: Chart, full: Chart) -> None:
        smaller, larger = self.smaller, self.larger
        ours, theirs = map(_columns, (smaller, larger))
        values = (
            (pd.Series(a.values, dtype=object), pd.Series(b.values, dtype=object))
            for a, b in zip(ours, theirs, strict=True)
        )
        if not (
            all(a.equals(b) for a, b in values)
            and np.array_equal(*map(_grouping, (smaller, larger)))
        ):
            raise ValueError(
                f"The fits are to different data, with {smaller.n:,} and {larger.n:,} observed "
                "rows. Fit both to the same rows; if a lag leaves some out, mark those as missing."
            )

    def require_drawable(self) -> None:
        raise ValueError(
            "The fits differ in their formulas, so only the chi-squared law can compare them. That "
            "needs the same states and boundaries, with every parameter identified. Compare their "
            "BIC instead."
        )

    def weights(self) -> Floats:
        estimate, cells = self.larger._estimate, self.larger.params.index.get_indexer(self.added)
        assert estimate.naive is not None
        se = np.sqrt(estimate.naive[cells, cells])
        naive, cov = (
            m[np.ix_(cells, cells)] / se / se[:, None] for m in (estimate.naive, estimate.cov)
        )
        sizes, directions = np.linalg.eigh(np.nan_to_num(naive))
        if np.count_nonzero(kept := sizes > 1e-10) != self.df:
            raise ValueError(
                "The fits differ in more than their formulas. Test one change at a time."
            )
        whiten = directions[:, kept] / np.sqrt(sizes[kept])
        return np.linalg.eigvalsh(whiten.T @ np.nan_to_num(cov) @ whiten)

    def _is_inside(self) -> bool:
        smaller, larger = self.smaller, self.larger
        ours, theirs = ({*fit.status.index[fit.status == "boundary"]} for fit in (smaller, larger))
        return ours == theirs and "unidentified" not in [*smaller.status, *larger.status]


def _form(fit: Fit) -> tuple[Any, ...]:
    return (
        type(fit),
        getattr(fit, "block", None),
        [part.name for part in fit.model.emission.parts()],
    )


def _is_ruled_out(smaller: Fit, full: Chart) -> bool:
    """By the larger model's constraints, if the two have the same parameters."""
    if full.constraints.parameters != smaller.model.parameters():
        return False
    centring = getattr(getattr(full.objective, "layout", None), "centring", Centring())
    held = full.constraints.project(centring.done(smaller.model.point[None]))
    return not np.allclose(full.objective.reported(held), smaller.model.point, atol=1e-9)


def _added_terms(smaller: Fit, larger: Fit) -> list[str]:
    """An intercept stands for a plain parameter."""
    ours, theirs = (_terms(fit) for fit in (smaller, larger))
    if ours - theirs:
        kind, term = min(ours - theirs)
        raise ValueError(
            f"Only the smaller fit has {term} for its {kind}. Compare their BIC instead."
        )
    coefficients = (p for p in larger.model.parameters() if isinstance(p, Coefficient))
    return [p.name for p in coefficients if (p.kind, p.key[-1]) not in ours]


def _terms(fit: Fit) -> set[tuple[str, str]]:
    parameters = (p for p in fit.model.parameters() if p.kind != "initial")
    return {(p.kind, p.key[-1] if isinstance(p, Coefficient) else INTERCEPT) for p in parameters}


def _columns(fit: Fit) -> list[Column]:
    """A fit without formulas may have left its rows stored."""
    data = fit.data
    return data.in_memory("A test of terms").source if isinstance(data, Series) else data.columns


def _grouping(fit: Fit) -> Any:
    return fit.data.bounds if hasattr(fit.data, "bounds") else fit.data.codes
