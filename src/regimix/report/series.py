"""The sections of a hidden Markov model's report."""

from collections.abc import Iterator
from typing import Any

from .. import plots
from ..fitting import HMMFit
from ..fitting.mmpp import MMPPFit
from ..plots import style
from ..plots.columns import series_of
from ..plots.series import lanes_height
from . import figures, page
from .page import Html

KEY = (
    "transition[i,j] is the chance of a move from state i to j in one step. dwell is a state's "
    "mean stay in steps, and stationary is its share of the time in the long run."
)
_MOST_STAYS = 300


def around(
    estimates: list[Html], fit: HMMFit, level: float, steps: int | None, future: dict[str, Any]
) -> list[Html]:
    sections = [figures.optional("Regimes", _regimes(fit)), *estimates, figures.densities(fit)]
    sections.append(figures.optional("Residual check", residuals(fit)))
    if steps or series_of(fit).ids is None:
        steps = steps or min(len(series_of(fit)) // 10 + 1, 30)
        sections.append(figures.optional("Forecast", _forecast(fit, level, steps, future)))
    return sections


def _regimes(fit: HMMFit) -> Iterator[Html]:
    """In one figure, so that the time axes line up."""
    columns, r = figures.columns(fit), fit.model.n_states
    heights = [2.2] * len(columns) + [lanes_height(r) - 1] * (r > 1)
    picture = style.figure(figures.WIDTH, sum(heights) + 0.5)
    panels = picture.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for column, ax in zip(columns, panels, strict=False):
        plots.regimes(fit, column, ax=ax)
    if r > 1:
        plots.probabilities(fit, ax=panels[-1])
    for ax in panels:
        ax.label_outer()
    for ax in panels[1 : len(columns)]:
        ax.get_legend().remove()
    caption = "The data over its most probable path of states. White marks a gap."
    yield page.figure(picture, caption + " Below, each state's probability." * (r > 1))
    yield stays(fit)


def stays(fit: HMMFit | MMPPFit) -> Html:
    table = fit.regimes()
    caption = "Stays" if len(table) <= _MOST_STAYS else f"The first of {len(table):,} stays"
    return page.table(table.head(_MOST_STAYS), caption=caption, most_open=0)


def residuals(fit: HMMFit | MMPPFit) -> Iterator[Html]:
    check = fit.check()

    def draw(column: Any, name: str) -> Html:
        picture = style.figure(figures.WIDTH, 3.2)
        left, right = picture.subplots(1, 2)
        plots.qq(check, column, ax=left)
        plots.autocorrelation(check, column, ax=right)
        bands = "If the model is right, each dot lies in the grey band 95 times in 100."
        return page.figure(picture, f"The pseudo-residuals of {name}. {bands}")

    yield from map(page.paragraph, check.sentences) if check.ok else [page.notices(check.sentences)]
    yield from figures.by_column(fit, draw)


def _forecast(fit: HMMFit, level: float, steps: int, future: dict[str, Any]) -> Iterator[Html]:
    def draw(column: Any, name: str) -> Html:
        caption = f"The forecast of {name}, which takes the estimates as known."
        return figures.drawn(caption, plots.forecast, fit, steps, column, **future)

    yield from figures.by_column(fit, draw)
    table = fit.forecast(steps, level=level, **future)
    yield page.table(table, caption=f"Forecast, with {level * 100:g}% intervals", most_open=0)
