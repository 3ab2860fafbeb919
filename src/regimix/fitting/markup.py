"""A fit as HTML. Text is escaped wherever it enters, so only `tag` can make markup."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from . import summary

if TYPE_CHECKING:
    from .result import Fit

_MOST_OPEN = 40  # a table with more rows starts folded


class Html(str):
    """Markup, as opposed to text that has yet to be escaped."""


def joined(parts: Iterable[Any]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, *parts: Any, **attributes: str) -> Html:
    """An element. Write `class_` for the attribute "class"."""
    pairs = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>" + ("" if name in ("br", "img") else f"{joined(parts)}</{name}>"))


def notices(warnings: Iterable[str], notes: Iterable[str] = ()) -> Html:
    return joined(
        tag("p", tag("strong", f"{kind}: "), sentence, class_=kind.lower())
        for kind, sentences in [("Warning", warnings), ("Note", notes)]
        for sentence in sentences
    )


def table(
    frame: pd.DataFrame,
    formats: Mapping[Any, str] | None = None,
    caption: str | None = None,
    most_open: int = _MOST_OPEN,
) -> Html:
    """A frame with its index. `formats` gives a column's format, such as "{:,.1f}"."""

    def cell(name: Any, value: Any) -> str:
        if isinstance(value, pd.Timestamp) and value == value.normalize():
            value = value.date()
        plain = "{}"
        if isinstance(value, float):
            plain = "{:,.0f}" if 1e4 <= abs(value) < 1e15 else "{:.5g}"
        return "" if pd.isna(value) else (formats or {}).get(name, plain).format(value)

    levels = (frame.index.get_level_values(n) for n in range(frame.index.nlevels))
    labels = map(", ".join, zip(*(level.astype(str).fillna("") for level in levels), strict=True))
    rows = (
        [label, *map(cell, frame.columns, row)]
        for label, row in zip(labels, frame.itertuples(index=False, name=None), strict=True)
    )
    corner = ", ".join(str(name) for name in frame.index.names if name is not None)
    return grid([[corner, *frame.columns], *rows], caption, most_open)


def grid(
    rows: Sequence[Sequence[Any]], caption: str | None = None, most_open: int = _MOST_OPEN
) -> Html:
    """The first row and the first column are headings."""
    head = tag("thead", tag("tr", *(tag("th", name) for name in rows[0])))
    body = (tag("tr", tag("th", name), *(tag("td", x) for x in row)) for name, *row in rows[1:])
    parts = tag("caption", caption) if caption else "", head, tag("tbody", *body)
    whole = tag("div", tag("table", *parts), class_="table")
    if len(rows) - 1 <= most_open:
        return whole
    return tag("details", tag("summary", f"{caption or 'A table'}: {len(rows) - 1:,} rows"), whole)


def overview(fit: "Fit", level: float, method: Any) -> Html:
    lines = summary.heading(fit, level, method)[1:]
    return tag("p", *(joined([line.replace("   ", " · "), tag("br")]) for line in lines))


def estimates(fit: "Fit", level: float, method: Any) -> Html:
    header = summary.header(level)
    tables = {"Parameters": fit.table(level, method), "Derived": fit.derived(None, level, method)}
    return joined(
        grid([header, *summary.cells(rows)], name) for name, rows in tables.items() if len(rows)
    )


def comparison(fit: "Fit") -> Html:
    return Html() if fit.comparison is None else grid(summary.comparison(fit.comparison))


def html(fit: "Fit", level: float = 0.95, method: Any = "auto") -> Html:
    """The summary, for a notebook. It brings no style of its own, and so suits any theme."""
    return tag(
        "div",
        tag("p", tag("strong", fit.model.title)),
        overview(fit, level, method),
        notices(fit.warnings, fit.notes),
        comparison(fit),
        estimates(fit, level, method),
        *(tag("pre", paragraph) for paragraph in fit._sections()),
        class_="tex2jax_ignore mathjax_ignore",  # a name with dollar signs is not mathematics
    )
