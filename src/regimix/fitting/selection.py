"""Choose among numbers of states or classes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..estimation.stages import Progress
from ..parameters import whole_number
from .result import Fit

Result = TypeVar("Result", bound=Fit)
_MOST_ORDERS = 100


def orders(given: Any, name: str) -> list[int] | None:
    """The orders to compare, from small to large, or None if one is `given`."""
    if not isinstance(given, Iterable) or isinstance(given, str) or getattr(given, "ndim", 1) != 1:
        return None
    listed = [order for order, _ in zip(given, range(_MOST_ORDERS + 1), strict=False)]
    if not 0 < len(listed) <= _MOST_ORDERS:
        raise ValueError(f"Give {name} from 1 to {_MOST_ORDERS} numbers, such as range(1, 5).")
    return sorted({whole_number(order, name) for order in listed})


def best_of(
    orders: list[int] | None,
    most: int,
    name: str,
    progress: Progress | None,
    solve: Callable[[int, Any, Progress], tuple[Result, Callable[[], float], Any]],
) -> Result:
    """Fit each of the `orders` and choose by BIC, or else fit only `most`.

    `solve(order, smaller, report)` gives the fit, a way to find the log-likelihood of the data with
    its likeliest labels, and a solution, which the next order gets as `smaller` to start from.
    """
    fits, classified, smaller = {}, {}, None
    with np.errstate(all="ignore"):  # a run that overflows is found by its result, and dropped
        for order in orders or [most]:
            report = _reporting(progress, orders, order, name)
            fits[order], classify, smaller = solve(order, smaller, report)
            if orders:
                classified[order] = classify()
    return _choose(fits, classified, name) if orders else fits[most]


def _reporting(
    progress: Progress | None, orders: list[int] | None, order: int, name: str
) -> Progress:
    """The progress of one order's fit, as a part of the whole."""

    def report(task: str, share: float) -> None:
        if progress and orders:
            progress(
                f"{name} = {order}: {task.lower()}", (orders.index(order) + share) / len(orders)
            )
        elif progress:
            progress(task, share)

    return report


def _choose(fits: Mapping[int, Result], classified: Mapping[int, float], name: str) -> Result:
    """The converged fit with the lowest BIC, with the table that compares them all."""
    rows = [
        {
            "loglik": fit.loglik,
            "n_params": fit.n_params,
            "aic": fit.aic,
            "bic": fit.bic,
            "icl": fit.bic + 2 * (fit.loglik - classified[order]),
            "converged": fit.converged,
            "warnings": " ".join(fit.warnings),
        }
        for order, fit in fits.items()
    ]
    table = pd.DataFrame(rows, pd.Index(list(fits), name=name))
    best = min(fits, key=lambda order: (not fits[order].converged, fits[order].bic))
    at_limit = ", the most that was tried. More may fit better" * (best == max(fits) > min(fits))
    note = f"BIC chose {name} = {best}{at_limit}."
    passed_over = [
        f"{name} = {order} has a lower BIC, but was passed over. {fit.warnings[-1]}"
        for order, fit in fits.items()
        if fit.bic < fits[best].bic
    ]
    warnings = fits[best].warnings + passed_over[:1]
    return replace(fits[best], comparison=table, notes=[*fits[best].notes, note], warnings=warnings)
