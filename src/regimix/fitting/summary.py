"""A fit as text."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

from ..families import Independent

if TYPE_CHECKING:
    from .result import Fit


class Text(str):
    """Shows as it prints, at a prompt or in a notebook."""

    __repr__ = str.__str__


def text(fit: "Fit", level: float) -> str:
    model, emission = fit.model, fit.model.emission
    family = emission.name
    if isinstance(emission, Independent):
        family = ", ".join(f"{key} {part.name}" for key, part in emission.items())
    states = f"{model.n_states} state{'s' * (model.n_states > 1)}"
    start = ", stationary start" if model.starts_stationary else ""
    lines = [
        f"Hidden Markov model: {family}, {states}{start}",
        f"{fit.n:,} observations, {fit.n_params} free parameters, "
        + ("converged" if fit.converged else "NOT CONVERGED"),
        f"Split-data log-likelihood {fit.loglik:.4f} in blocks of {fit.block}; "
        "a split fit has no standard errors, AIC or BIC"
        if fit.block
        else f"Log-likelihood {fit.loglik:.4f}   AIC {fit.aic:.2f}   BIC {fit.bic:.2f}",
        "",
    ]
    rows = [["", "estimate", "se", f"{level * 100:g}% lower", "upper", ""]]
    rows += [_cells(row) for row in fit.table(level).itertuples()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers, remark in rows:
        aligned = (cell.rjust(width) for cell, width in zip(numbers, widths[1:], strict=False))
        lines.append("  ".join([name.ljust(widths[0]), *aligned, remark]).rstrip())
    for sentence in fit.warnings:
        lines += ["", textwrap.fill(f"Warning: {sentence}", 88)]
    return Text("\n".join(lines))


def _cells(row: Any) -> list[str]:
    remark = "" if row.status == "estimated" else row.status
    if 0 < row.se < math.inf:
        last = math.floor(math.log10(row.se)) - 2  # the place of the error's third digit
        numbers = [_to_place(x, last) for x in (row.estimate, row.se, row.lower, row.upper)]
    else:
        numbers = [f"{row.estimate:.{12 if abs(row.estimate) > 1e4 else 5}g}", "", "", ""]
    return [row.Index, *numbers, remark]


def _to_place(value: float, place: int) -> str:
    if -8 <= place <= 6 or not value or math.isinf(value):
        return f"{value:.{max(-place, 0)}f}"
    return f"{value:.{max(math.floor(math.log10(abs(value))) - place, 0)}e}"
