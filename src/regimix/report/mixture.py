"""The sections of a mixture's report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from .. import plots
from ..fitting.mixture import MixtureFit
from ..plots.columns import rows_of, state_names
from ..plots.groups import has_plane
from . import figures, page
from .page import Html

KEY = "Classes are numbered as in the table of shares. A weight is the chance of a class."
_N_ODD = 10


def around(estimates: list[Html], fit: MixtureFit) -> list[Html]:
    return [_classes(fit), *estimates, *(() if fit.data is None else _on_data(fit))]


def _classes(fit: Any) -> Html:
    shares = fit.shares.set_axis([f"of {fit.n_groups:,} groups", f"of {fit.n:,} rows"], axis=1)
    shares.index = pd.RangeIndex(len(shares), name="class")
    formats = dict.fromkeys(shares.columns, "{:.1%}")
    if fit.n_groups == fit.n:
        shares = shares.iloc[:, 1:]
    if fit.model.names != tuple(shares.index):
        shares.insert(0, "label", state_names(fit))
    parts = [page.table(shares, formats, "Shares")]
    if fit.data is not None and has_plane(fit):
        what = "mean of each group" if fit.data.has_groups else "rows"
        caption = f"The {what}, by most probable class, in the first two columns."
        parts.append(figures.drawn(caption, plots.groups, fit, width=7.5, height=4.5))
    # A class's only label cannot be hidden.
    if fit.cross_validated is not None and (tested := fit.labels.duplicated(keep=False)).any():
        labels, chosen = fit.labels[tested], fit.cross_validated[tested].idxmax(axis=1)
        caption = f"{(chosen == labels).mean():.0%} right with the label hidden: labelled groups"
        counts = pd.crosstab(labels.to_numpy(), chosen.to_numpy(), rownames=["label"])
        parts.append(page.table(counts, caption=f"{caption} by the class they got"))
    return page.section("Classes", *parts)


def _on_data(fit: Any) -> Iterator[Html]:
    if rows_of(fit):
        yield figures.densities(fit)
    odd = fit.groups.dropna(subset="outlier").nlargest(_N_ODD, "outlier")
    if len(odd):
        text = (
            "These lie furthest from their class. If the model holds, one in 100 has an outlier "
            "score above 2, and one in 1,000 above 3."
        )
        formats = {"rows": "{:,.0f}", "probability": "{:.3f}", "outlier": "{:.1f}"}
        title = f"Least typical {'groups' if fit.data.has_groups else 'rows'}"
        yield page.section(title, page.paragraph(text), page.table(odd, formats))
