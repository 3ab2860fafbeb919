"""The sections of a hidden Markov model's report."""

from collections.abc import Iterator
from typing import Any

from .. import plots
from ..fitting import HMMFit
from ..plots import style
from ..plots.columns import series_of
from ..plots.series import lanes_height
from . import figures, page
from .page import Html


def around(estimates: list[Html], fit: HMMFit, level: float, steps: int | None) -> list[Html]:
    sections = [figures.optional("Regimes", _regimes(fit)), *estimates, figures.densities(fit)]
    sections.append(figures.optional("Residual check", _residuals(fit)))
    if steps or series_of(fit).ids is None:
        steps = steps or min(len(series_of(fit)) // 10 + 1, 30)
        sections.append(figures.optional("Forecast", _forecast(fit, level, steps)))
    return sections


def _regimes(fit: HMMFit) -> Iterator[Html]:
    def draw(column: Any, name: str) -> Html:
        caption = f"The most probable path of states, behind {name}."
        return figures.drawn(caption, plots.regimes, fit, column)

    yield from figures.by_column(fit, draw)
    if fit.model.n_states > 1:
        caption = "Each state's probability, given the whole series."
        height = lanes_height(fit.model.n_states)
        yield figures.drawn(caption, plots.probabilities, fit, height=height)


def _residuals(fit: HMMFit) -> Iterator[Html]:
    check = fit.check()

    def draw(column: Any, name: str) -> Html:
        picture = style.figure(figures.WIDTH, 3.2)
        left, right = picture.subplots(1, 2)
        plots.qq(check, column, ax=left)
        plots.autocorrelation(check, column, ax=right)
        bands = "If the model is right, each dot lies in the grey band 95 times in 100."
        return page.figure(picture, f"The pseudo-residuals of {name}. {bands}")

    yield from map(page.paragraph, check.sentences)
    yield from figures.by_column(fit, draw)


def _forecast(fit: HMMFit, level: float, steps: int) -> Iterator[Html]:
    def draw(column: Any, name: str) -> Html:
        caption = f"The forecast of {name}, which takes the estimates as known."
        return figures.drawn(caption, plots.forecast, fit, steps, column)

    yield from figures.by_column(fit, draw)
    table = fit.forecast(steps, level=level)
    yield page.table(table, caption=f"Forecast, with {level * 100:g}% intervals", most_open=0)
