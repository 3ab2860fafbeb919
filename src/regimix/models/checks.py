"""Test whether pseudo-residuals are independent and standard normal, and say so in words."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array, Floats
from ..data import pieces
from .series import Series

_FALSE_ALARMS = 0.05  # over all tests and columns together, by Bonferroni's bound
_FEWEST = 20  # observations, below which the tests' laws do not hold
_DOTTED = 8192  # rows at a time: BLAS would wake its threads for more, which takes far longer
_MOST_LAGS = 24  # reaches a week of days, a year of months and a day of hours


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What the residuals say of a model. It prints as its sentences."""

    sentences: list[str]
    tests: pd.DataFrame  # a row per test: column, test, value, p, flagged
    autocorrelation: pd.DataFrame  # a row per lag, and a column for each of the data's
    residuals: Any

    @property
    def ok(self) -> bool:
        """Whether no test finds fault."""
        return not self.tests["flagged"].any()

    def __repr__(self) -> str:
        return "\n".join(textwrap.fill(sentence, 88) for sentence in self.sentences)


class _Test(NamedTuple):
    name: str
    value: float
    p: float
    fault: str  # completes "The residuals ..."


def check(series: Series, residuals: Floats) -> Check:
    """`residuals` is (columns, n), on the series' own rows."""
    mean_length = len(series) // (len(series.bounds) - 1)
    lags = min(_MOST_LAGS, max(series.n_observed // 10, 1), mean_length - 1)
    found, correlations, sentences = [], [], []
    for name, z in zip(series.names, residuals, strict=True):
        subject = "The residuals" if len(residuals) == 1 else f'The residuals of "{name}"'
        seen = z[~np.isnan(z)]
        spaced = np.insert(z, series.bounds[1:].repeat(lags), np.nan)  # no pair spans two sequences
        pairs = _lagged_products(~np.isnan(spaced), lags)
        correlation = _autocorrelation(spaced, pairs)
        correlations.append(correlation)
        if len(seen) < _FEWEST:
            sentences.append(f"{subject} are too few to check: that takes {_FEWEST}.")
            continue
        tests = [*_on_shape(seen), _on_extreme(z, len(seen), series)]
        if pairs[1:].any():
            tests += _on_memory(correlation, _autocorrelation(abs(spaced), pairs), pairs[1:])
        found += [(name, subject, test) for test in tests]

    limit = _FALSE_ALARMS / max(len(found), 1)
    faults = [f"{subject} {test.fault}" for _, subject, test in found if test.p < limit]
    if found and not faults:
        faults = [
            f"The residuals look independent and standard normal, as they should: none of "
            f"{len(found)} tests finds fault, at {_FALSE_ALARMS:.0%} for all together."
        ]
    rows = [(name, test.name, test.value, test.p, test.p < limit) for name, _, test in found]
    return Check(
        faults + sentences,
        pd.DataFrame(rows, columns=["column", "test", "value", "p", "flagged"]),
        pd.DataFrame(
            np.transpose(correlations), pd.RangeIndex(1, lags + 1, name="lag"), series.names
        ),
        series.by_column(residuals),
    )


def _on_shape(z: Floats) -> Iterator[_Test]:
    from scipy.special import chdtr, ndtr

    n, mean, sd = len(z), z.mean(), z.std(ddof=1)
    side = "above" if mean > 0 else "below"
    fault = f"average {mean:.2g}, not 0: the data lie {side} the model's forecasts."
    yield _Test("mean", mean, _two_sided(mean * math.sqrt(n)), fault)

    below = chdtr(n - 1, (n - 1) * sd**2)
    advice = "more than the model expects. Try more states, or a wider family"
    advice = advice if sd > 1 else "less than the model expects. Try another family"
    fault = f"have a standard deviation of {sd:.3f}, not 1: the data vary {advice}."
    yield _Test("spread", sd, 2 * min(below, 1 - below), fault)

    # Neyman's smooth test. Its polynomials are bounded, so their sums are soon normal.
    sums = np.zeros(2)
    for rows in pieces(n if sd else 0):
        x = 2 * ndtr((z[rows] - mean) / sd) - 1
        square = x * x
        sums += (x * (5 * square - 3)).sum() / 2, (square * (35 * square - 30) + 3).sum() / 8
    skew, tails = sums * np.sqrt([7 / n, 9 / n])
    fault = f"are skewed to the {'right' if skew > 0 else 'left'}. Try another family."
    yield _Test("skew", skew, _two_sided(skew), fault)
    fault = f"have {'heavy' if tails > 0 else 'light'} tails. Try more states, or another family."
    yield _Test("tails", tails, _two_sided(tails), fault)


def _on_extreme(z: Floats, n: int, series: Series) -> _Test:
    row = int(np.nanargmax(abs(z)))
    fault = f"reach {z[row]:.1f} in {series.place(row)}, too far out for chance. Check that row."
    return _Test("extreme", z[row], min(n * _two_sided(z[row]), 1.0), fault)


def _on_memory(of_values: Floats, of_sizes: Floats, pairs: Floats) -> Iterator[_Test]:
    """Ljung and Box's test, with each lag weighed by the pairs that the gaps leave it."""
    from scipy.special import chdtrc

    # The statistic varies this much more than a chi-square, as the lags share their rows.
    lags = np.count_nonzero(pairs)
    excess = 1 + 2 * (lags - 1) / pairs.max()
    for name, correlation, fault in (
        ("memory", of_values, "are correlated in time ({}). Try more states, or look for a cycle."),
        ("bursts", of_sizes, "are large and small in bursts ({}). Try more states."),
    ):
        terms = np.nan_to_num(pairs * correlation**2)
        lag = int(terms.argmax())
        words = fault.format(f"most at lag {lag + 1}: {correlation[lag]:.2g}")
        yield _Test(name, correlation[lag], chdtrc(lags / excess, terms.sum() / excess), words)


def _autocorrelation(z: Floats, pairs: Floats) -> Floats:
    """At each lag from 1. `pairs` counts those that were seen at each lag from 0."""
    gaps = np.isnan(z)
    centred = z - z.sum(where=~gaps) / max(pairs[0], 1)
    centred[gaps] = 0
    with np.errstate(invalid="ignore"):
        covariance = _lagged_products(centred, len(pairs) - 1) / pairs
        return covariance[1:] / covariance[0]


def _lagged_products(x: Array, lags: int) -> Floats:
    """Their sum at each lag from 0, where the last `lags` of `x` are 0."""
    sums = np.zeros(lags + 1)
    for first in range(0, len(x) - lags, _DOTTED):
        window = np.asarray(x[first : first + _DOTTED + lags], dtype=float)
        sums += np.correlate(window, window[: len(window) - lags])
    return sums


def _two_sided(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
