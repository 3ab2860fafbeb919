"""What every report says, and in which order."""

import os
from collections.abc import Iterator
from typing import Any

import matplotlib.style

from .. import __version__
from ..fitting import Fit, HMMFit, markup
from ..fitting.mixture import MixtureFit
from ..fitting.mmpp import MMPPFit
from ..parameters import whole_number
from ..plots.columns import require_fit
from . import effects, events, figures, mixture, page, series
from .page import Html

_KEYS = {"hmm": series.KEY, "mixture": mixture.KEY, "mmpp": events.KEY}


def write(
    fit: Fit,
    path: str | os.PathLike[str],
    *,
    level: float = 0.95,
    method: Any = "auto",
    steps: int | None = None,
    **future: Any,
) -> None:
    """Write the report, whole or not at all. A loaded fit's lacks what needs the data.

    `level` and `method` are those of the intervals. `steps` is the length of the forecast, which
    takes any `future_data`, `future_trials` and `future_exposure`.
    """
    parts = sections(fit, level=level, method=method, steps=steps, **future)
    page.write(path, fit.model.title, *parts, markup.tag("footer", f"regimix {__version__}"))


def sections(
    fit: Fit, *, level: float = 0.95, method: Any = "auto", steps: int | None = None, **future: Any
) -> list[Html]:
    """The report's parts, to put in a page of your own."""
    require_fit(fit)
    for name in future.keys() - {"future_data", "future_trials", "future_exposure"}:
        raise TypeError(f"A report has no option {name!r}.")
    steps = None if steps is None else whole_number(steps, "steps")
    parts = [page.notices(fit.warnings, fit.notes), markup.overview(fit, level, method)]
    with matplotlib.style.context("default"):  # the page is white, whatever the user's own style
        common = [*_common(fit, level, method), *effects.sections(fit, level)]
        if isinstance(fit, MixtureFit):
            common = mixture.around(common, fit)
        elif isinstance(fit, HMMFit) and fit.data is not None:
            common = series.around(common, fit, level, steps, future)
        elif isinstance(fit, MMPPFit) and fit.data is not None:
            common = events.around(common, fit)
    if fit.data is None:
        common.append(page.paragraph("This fit was loaded without the data that the rest needs."))
    return parts + common


def _common(fit: Fit, level: float, method: Any) -> Iterator[Html]:
    if fit.comparison is not None:
        yield page.section(f"Number of {fit.comparison.index.name}", markup.comparison(fit))
    tables = markup.estimates(fit, level, method)
    key = _KEYS[fit.model.kind]
    yield page.section(
        "Estimates", page.paragraph(key), tables, figures.estimates(fit, level, method)
    )
