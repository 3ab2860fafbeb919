"""What a likelihood-ratio test needs if the larger fit has further terms in its formulas."""

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..covariates import Coefficient
from ..covariates.design import INTERCEPT
from .result import Fit

NO_BOOTSTRAP = (
    "The fits differ in their formulas, so only the chi-squared law can compare them. That needs "
    "the same states and boundaries, with every parameter identified. Compare their BIC instead."
)


def added_terms(smaller: Fit, larger: Fit) -> list[str]:
    """The coefficients that only the larger fit has. An intercept stands for a plain parameter."""
    ours, theirs = (_terms(fit) for fit in (smaller, larger))
    if ours - theirs:
        kind, term = min(ours - theirs)
        raise ValueError(
            f"Only the smaller fit has {term} for its {kind}. Compare their BIC instead."
        )
    coefficients = (p for p in larger.model.parameters() if isinstance(p, Coefficient))
    return [p.name for p in coefficients if (p.kind, p.key[-1]) not in ours]


def require_same_rows(smaller: Fit, larger: Fit) -> None:
    ours, theirs = (
        getattr(fit.data, "source", None) or fit.data.columns for fit in (smaller, larger)
    )
    values = (
        (pd.Series(a.values, dtype=object), pd.Series(b.values, dtype=object))
        for a, b in zip(ours, theirs, strict=True)
    )
    if not (
        all(a.equals(b) for a, b in values) and np.array_equal(*map(_grouping, (smaller, larger)))
    ):
        raise ValueError(
            f"The fits are to different data, with {smaller.n:,} and {larger.n:,} observed rows. "
            "Fit both to the same rows; if a lag leaves some out, mark those as missing."
        )


def is_regular(smaller: Fit, larger: Fit) -> bool:
    if smaller.model.emission.n_states != larger.model.emission.n_states or not larger.converged:
        return False
    ours, theirs = ({*fit.status.index[fit.status == "boundary"]} for fit in (smaller, larger))
    return ours == theirs and "unidentified" not in [*smaller.status, *larger.status]


def weights(larger: Fit, added: list[str], df: int) -> Floats:
    """As `nested._weights`, along the `added` coefficients."""
    estimate, cells = larger._estimate, larger.params.index.get_indexer(added)
    assert estimate.naive is not None
    se = np.sqrt(estimate.naive[cells, cells])
    naive, cov = (
        m[np.ix_(cells, cells)] / se / se[:, None] for m in (estimate.naive, estimate.cov)
    )
    sizes, directions = np.linalg.eigh(np.nan_to_num(naive))
    if np.count_nonzero(kept := sizes > 1e-10) != df:
        raise ValueError("The fits differ in more than their formulas. Test one change at a time.")
    whiten = directions[:, kept] / np.sqrt(sizes[kept])
    return np.linalg.eigvalsh(whiten.T @ np.nan_to_num(cov) @ whiten)


def _terms(fit: Fit) -> set[tuple[str, str]]:
    parameters = (p for p in fit.model.parameters() if p.kind != "initial")
    return {(p.kind, p.key[-1] if isinstance(p, Coefficient) else INTERCEPT) for p in parameters}


def _grouping(fit: Fit) -> Any:
    return fit.data.bounds if hasattr(fit.data, "bounds") else fit.data.codes
