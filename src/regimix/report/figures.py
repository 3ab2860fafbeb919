"""Plots, sized for the page and captioned."""

from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any

from .. import plots
from ..fitting import Fit
from ..fitting.markup import joined
from ..plots import style
from ..plots.columns import rows_of
from ..plots.tables import parameters
from . import page
from .page import Html

WIDTH = 9.0  # inches
_MOST_COLUMNS, _SHORT_NAME = 6, 24
_MOST_ROWS, _MOST_PANELS = 25, 8  # of estimates: in one panel, and panels


def drawn(
    caption: str,
    plot: Callable[..., Any],
    *arguments: Any,
    width: float = WIDTH,
    height: float = 3.0,
    **options: Any,
) -> Html:
    picture = style.figure(width, height)
    plot(*arguments, ax=picture.subplots(), **options)
    return page.figure(picture, caption)


def optional(title: str, parts: Iterable[Html]) -> Html:
    """A section that not every fit can have, such as a forecast when future trials are unknown."""
    try:
        return page.section(title, *parts)
    except ValueError as reason:
        return page.section(title, page.paragraph(f"Left out. {reason}"))


def columns(fit: Fit) -> dict[Any, str]:
    """The first few columns, each with its name in a sentence."""
    names = [column.name for column in rows_of(fit)]
    if names[0] is not None:
        return {name: f'"{name}"' for name in names[:_MOST_COLUMNS]}
    if len(names) == 1:
        return {0: "the data"}
    return {n: f"column {n}" for n in range(min(len(names), _MOST_COLUMNS))}


def by_column(fit: Fit, draw: Callable[[Any, str], Html]) -> Iterator[Html]:
    yield from starmap(draw, columns(fit).items())
    if (count := len(rows_of(fit))) > _MOST_COLUMNS:
        yield page.paragraph(f"The plots show the first {_MOST_COLUMNS} of {count} columns.")


def densities(fit: Fit) -> Html:
    def draw(column: Any, name: str) -> Html:
        caption = f"The histogram of {name}, and each fitted law times its share of the rows."
        return drawn(caption, plots.densities, fit, column, width=7.5)

    return optional("Fitted laws", by_column(fit, draw))


def estimates(fit: Fit, level: float, method: Any) -> Html:
    """A panel for each kind of parameter that has some interval."""
    table = parameters(fit, level, method).query("kind != 'initial' and not matrix")
    by_kind = table.groupby("kind", sort=False)["lower"].agg(["size", "count"])
    sizes = by_kind["size"][(by_kind["count"] > 0) & (by_kind["size"] <= _MOST_ROWS)]
    sizes = sizes.iloc[:_MOST_PANELS].sort_values(kind="stable")
    if sizes.empty:
        return joined([])
    names = table.index[table["kind"].isin(sizes.index)]
    across = 2 if max(map(len, names)) <= _SHORT_NAME else 1
    rows = [sizes.iloc[first : first + across].max() for first in range(0, len(sizes), across)]
    picture = style.figure(WIDTH, 0.6 * len(rows) + 0.25 * sum(rows))
    cells = picture.add_gridspec(len(rows), across, height_ratios=[count + 0.5 for count in rows])
    for number, kind in enumerate(sizes.index):
        ax = picture.add_subplot(cells[number])
        plots.estimates(fit, kind, level=level, method=method, ax=ax).set_xlabel("")
    caption = f"Estimates with {level * 100:g}% intervals. A hollow dot has no standard error."
    return page.figure(picture, caption)
