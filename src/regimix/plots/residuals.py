"""Plots of pseudo-residuals. Each takes a fit, or the result of its `check()`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import betaincinv, ndtr, ndtri

from ..arrays import Floats
from ..fitting import HMMFit
from ..fitting.mmpp import MMPPFit
from ..models.checks import Check
from . import style
from .columns import data_of, position, series_of

Checked = HMMFit | MMPPFit | Check
_MOST_DOTS = 1000


def qq(fit: Checked, column: Any = None, *, ax: Axes | None = None) -> Axes:
    """The residuals against normal quantiles. Under the model, each lies in the band with 95%."""
    z, _, title = _of_column(fit, column)
    z, n = np.sort(z), len(z)
    ranks = np.arange(n)
    if n > _MOST_DOTS:  # thin the crowded middle, and keep every dot that stands out in the tails
        even = ndtr(np.linspace(-1, 1, _MOST_DOTS) * ndtri(1 - 0.5 / n)) * n
        ranks = np.union1d(even.astype(np.intp), [*ranks[:100], *ranks[-100:]])
    x = ndtri((ranks + 0.5) / n)
    lower, upper = (ndtri(betaincinv(ranks + 1, n - ranks, p)) for p in (0.025, 0.975))
    ax = style.axes(ax, style.SQUARE)
    ax.fill_between(x, lower, upper, color=style.FAINT, linewidth=0)
    ax.plot(x, x, color=style.MUTED, linewidth=0.8)
    ax.plot(x, z[ranks], "o", color=style.INK, markersize=3, markeredgewidth=0)
    ax.set(xlabel="normal quantile", ylabel="residual")
    style.remark(ax, title)
    return ax


def autocorrelation(fit: Checked, column: Any = None, *, ax: Axes | None = None) -> Axes:
    """The residuals' correlation at each lag. Under the model, each lies in the band with 95%."""
    z, correlation, title = _of_column(fit, column)
    limit = 1.96 / max(len(z), 1) ** 0.5
    ax = style.axes(ax, style.SQUARE)
    ax.axhspan(-limit, limit, color=style.FAINT, alpha=0.6, linewidth=0)
    ax.axhline(0, color=style.MUTED, linewidth=0.8)
    ax.vlines(correlation.index, 0, correlation.to_numpy(), color=style.INK, linewidth=1.2)
    ax.plot(correlation.index, correlation.to_numpy(), "o", color=style.INK, markersize=4)
    top = 1.3 * np.nanmax([limit, *abs(correlation)])
    ax.set(xlabel="lag", ylabel="autocorrelation", xlim=(0, len(correlation) + 1), ylim=(-top, top))
    style.whole_ticks(ax.xaxis)
    style.remark(ax, title)
    return ax


def _of_column(fit: Checked, column: Any) -> tuple[Floats, Any, str]:
    """The residuals observed, their autocorrelation, and the column's name if there are several."""
    if not isinstance(fit, Check):
        (data_of if isinstance(fit, MMPPFit) else series_of)(fit)
        fit = fit.check()
    names = list(fit.autocorrelation.columns)
    number = position(column, names)
    z = np.asarray(fit.residuals).reshape(-1, len(names))[:, number]
    title = style.literal(names[number]) if len(names) > 1 else ""
    return z[~np.isnan(z)], fit.autocorrelation.iloc[:, number], title
