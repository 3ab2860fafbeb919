"""The report's section on covariates."""

from collections.abc import Iterator
from typing import Any

from .. import plots
from ..fitting.effects import variables_of
from ..plots import style
from ..plots.effects import kinds_in
from . import figures, page
from .page import Html

_MOST_COVARIATES = 8


def sections(fit: Any, level: float) -> list[Html]:
    return [figures.optional("Covariates", _figures(fit, level))] if variables_of(fit) else []


def _figures(fit: Any, level: float) -> Iterator[Html]:
    variables = variables_of(fit)
    for name in list(variables)[:_MOST_COVARIATES]:
        kinds = kinds_in(fit.effects(name, level=level))
        rows = -(-len(kinds) // 2)
        picture = style.figure(figures.WIDTH, 3.0 * rows)
        for number, kind in enumerate(kinds, 1):
            plots.effects(fit, name, kind, level=level, ax=picture.add_subplot(rows, 2, number))
        held = ", ".join(
            f"{other} = {_shown(v.typical)}" for other, v in variables.items() if other != name
        )
        caption = f"What depends on {name}, with {level * 100:g}% intervals at each value."
        yield page.figure(picture, caption + f" Here {held}." * bool(held))


def _shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
