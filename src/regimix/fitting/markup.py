"""A fit as HTML. Text is escaped wherever it enters, so only `tag` can make markup."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import pandas as pd


class Html(str):
    """Markup, as opposed to text that has yet to be escaped."""


def joined(parts: Iterable[Any]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, *parts: Any, **attributes: str) -> Html:
    """An element. Write `class_` for the attribute "class"."""
    pairs = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>" + ("" if name == "img" else f"{joined(parts)}</{name}>"))


def notices(warnings: Iterable[str], notes: Iterable[str] = ()) -> Html:
    return joined(
        tag("p", tag("strong", f"{kind}: "), sentence, class_=kind.lower())
        for kind, sentences in [("Warning", warnings), ("Note", notes)]
        for sentence in sentences
    )


def table(
    frame: pd.DataFrame, formats: Mapping[Any, str] | None = None, caption: str | None = None
) -> Html:
    """A frame with its index. `formats` gives a column's format, such as "{:,.1f}"."""

    def cell(name: Any, value: Any) -> Html:
        plain = "{:.5g}" if isinstance(value, float) else "{}"
        return tag("td", "" if pd.isna(value) else (formats or {}).get(name, plain).format(value))

    head = tag("tr", *(tag("th", name) for name in [frame.index.name or "", *frame.columns]))
    rows = (
        tag("tr", tag("th", label), *map(cell, frame.columns, values))
        for label, *values in frame.itertuples(name=None)
    )
    parts = tag("caption", caption) if caption else "", tag("thead", head), tag("tbody", *rows)
    return tag("div", tag("table", *parts), class_="table")
