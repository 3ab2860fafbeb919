"""A fit as text."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from .result import Fit

_ERRORS = {
    "observed": "observed information",
    "expected": "expected information",
    "sandwich": "sandwich",
}
_INTERVALS = {
    "wald": "Wald",
    "profile": "profile likelihood",
    "mixed": "profile likelihood or Wald",
    "bootstrap": "parametric bootstrap",
}


class Text(str):
    """Shows as it prints, at a prompt or in a notebook."""

    __repr__ = str.__str__


def text(fit: "Fit", level: float, method: Any) -> str:
    paragraphs = ["\n".join(heading(fit, level, method))]
    if fit.comparison is not None:
        paragraphs.append(aligned(comparison(fit.comparison)))
    shown, derived = fit.table(level, method), fit.derived(None, level, method)
    rows = [header(level), *cells(shown), *([[""] * 6, *cells(derived)] if len(derived) else [])]
    paragraphs += [aligned(rows), *fit._sections()]
    for kind, sentences in [("Note", fit.notes), ("Warning", fit.warnings)]:
        paragraphs += [textwrap.fill(f"{kind}: {sentence}", 88) for sentence in sentences]
    return Text("\n\n".join(paragraphs))


def heading(fit: "Fit", level: float = 0.95, method: Any = "auto") -> list[str]:
    verdict = "converged" if fit.converged else "NOT CONVERGED"
    counts = f"{fit.n:,} observations, {fit.n_params} free parameters, {verdict}"
    lines = [fit.model.title, counts, fit._measures()]
    if fit.cov_type in _ERRORS:
        kind = _INTERVALS[fit._uncertainty.usual_intervals(level, method).method]
        lines.append(f"Standard errors: {_ERRORS[fit.cov_type]}   Intervals: {kind}")
    return lines


def header(level: float) -> list[str]:
    return ["", "estimate", "se", f"{level * 100:g}% lower", "upper", ""]


def cells(table: pd.DataFrame) -> list[list[str]]:
    """For each row of `Fit.table`: its name, its four numbers and any remark."""
    rows = []
    for name, estimate, se, lower, upper, status in table.itertuples():
        if 0 < se < math.inf:
            last = math.floor(math.log10(se)) - 2  # the place of the error's third digit
            numbers = [_to_place(x, last) for x in (estimate, se, lower, upper)]
        else:
            ends = ["" if math.isnan(end) else f"{end:.3g}" for end in (lower, upper)]
            numbers = [f"{estimate:.{12 if abs(estimate) > 1e4 else 5}g}", "", *ends]
        rows.append([str(name), *numbers, "" if status == "estimated" else status])
    return rows


def aligned(rows: list[list[str]]) -> str:
    """The first and last columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *numbers, remark in rows:
        middle = (cell.rjust(width) for cell, width in zip(numbers, widths[1:], strict=False))
        lines.append("  ".join([name.ljust(widths[0]), *middle, remark]).rstrip())
    return "\n".join(lines)


def comparison(table: pd.DataFrame) -> list[list[str]]:
    rows = [[str(table.index.name), "log-likelihood", "AIC", "BIC", "ICL", "warnings"]]
    for row in table.itertuples():
        criteria = (f"{value:.2f}" for value in (row.aic, row.bic, row.icl))
        remark = textwrap.shorten(row.warnings.split(",")[0], 40, placeholder=" ...")
        rows.append([str(row.Index), f"{row.loglik:.4f}", *criteria, remark])
    return rows


def _to_place(value: float, place: int) -> str:
    if -8 <= place <= 6 or not value or not math.isfinite(value):
        return f"{value:.{max(-place, 0)}f}"
    return f"{value:.{max(math.floor(math.log10(abs(value))) - place, 0)}e}"
