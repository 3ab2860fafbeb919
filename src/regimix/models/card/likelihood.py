"""The likelihood that a fit climbs, with its passes over all rows on the card."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Floats
from ...objective import FINE, Evaluation
from ...parameters import bounds_of
from ..differences import missing_information
from ..likelihood import Likelihood
from .passes import CardPasses, require_portable

FEW_ROWS = 1 << 18  # a shorter series is searched whole, by many passes too small for a card
_UNSEEN = 1e-6  # with less weight, a parameter's standard error is no measure of a small step


def on_card(likelihood: Any) -> Any:
    require_portable(likelihood.layout.family, type(likelihood) is Likelihood)
    if likelihood.n_rows < FEW_ROWS:
        return likelihood
    return CardLikelihood(likelihood.layout, CardPasses.like(likelihood.passes, True), likelihood)


@dataclass
class CardLikelihood(Likelihood):
    """For the climb alone. A fit keeps the likelihood `on_cpu`, so it never needs the card."""

    on_cpu: Likelihood

    def __post_init__(self) -> None:
        super().__post_init__()
        self._em_passes = CardPasses.like(self._em_passes, resident=True)

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        here = super().evaluate(point, missing=False)
        return replace(here, missing=self._missing(here)) if missing else here

    def sample(self, *arguments: Any, **options: Any) -> Any:
        return self.on_cpu.sample(*arguments, **options)

    def _missing(self, here: Evaluation) -> Floats:
        """By differences of the score, since Louis' kernel does not run a block to a thread.

        A step in a transition probability comes out of the largest in its row, which keeps the row
        stochastic. The result is right along all such directions, and no others are ever taken.
        """
        point, r = here.point, self.layout.n_states
        largest = np.arange(r) * r + self.layout.split(point)[0].argmax(axis=1)
        steps = np.eye(len(point))
        steps[largest.repeat(r), np.arange(r * r)] -= 1.0

        def scores(points: Floats) -> tuple[Floats, Floats]:
            logliks, gradients = self.scores(point + (points - point) @ steps.T)
            return logliks, gradients @ steps

        low, high = bounds_of(self.layout.parameters())
        sides = np.where(high - point < point - low, -1.0, 1.0)
        sides[: r * r] = point[: r * r] > 0
        sides *= here.weight > _UNSEEN
        return missing_information(scores, point, steps.T @ here.complete @ steps, sides)
