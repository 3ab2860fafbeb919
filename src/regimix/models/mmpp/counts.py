"""From what the hidden path is expected to do, to the score and the EM step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...objective import EMPTY
from .layout import Layout

# From points and their opening laws, what `Rounded.totals` gives.
Totals = Callable[[Floats, Floats], tuple[Floats, ...]]


class Counts(NamedTuple):
    """For a batch. Were the path seen, a rate x would add `number` log x - `time` x."""

    points: Floats
    loglik: Floats
    number: Floats  # (models, parameters): of switches or events; 0 for the initial law
    time: Floats  # (models, parameters): in the state that the rate belongs to
    weight: Floats  # (models, parameters)
    pull: Floats  # (models, parameters): the score from the laws that open the segments
    stiffness: Floats  # (models, parameters, parameters): the information from those

    @classmethod
    def of(cls, layout: Layout, points: Floats, totals: Totals) -> "Counts":
        r, (laws, slopes) = layout.n_states, layout.openings_and_slopes(points)
        loglik, paths, by_law = totals(points, laws)
        number, time = by_parameter(layout, paths, points)
        slopes = slopes.reshape(*points.shape, -1)
        laws, by_law = (x.reshape(-1, 1, 2 * r) for x in (laws, by_law))
        opened = (laws * by_law).reshape(-1, 2, r)
        weight = (number @ layout.owners.T + opened.sum(axis=1)) @ layout.owners
        weight[:, layout.n_rates :] = opened[:, :1].sum(axis=2)
        pull, stiffness = np.vecdot(slopes, by_law), slopes * per(by_law, laws) @ slopes.mT
        return cls(points, loglik, number, time, weight, pull, stiffness)

    @property
    def score(self) -> Floats:
        return per(self.number, self.points) - self.time + self.pull

    @property
    def complete(self) -> Floats:
        """The first model's information, were the path seen."""
        return np.diag(per(per(self.number, self.points), self.points)[0]) + self.stiffness[0]

    def better(self, n_rates: int) -> Floats:
        """Rydén's (1996) step, number / time. The opening laws pull on it, against a damper that
        is as stiff as they are, so that its fixed points are those of the score."""
        points, pull = self.points, self.pull * self.points
        damper = points * (abs(self.stiffness) @ points[..., None])[..., 0]
        gains = self.number + np.maximum(pull, 0.0) + damper
        better = points * per(gains, self.time * points + np.maximum(-pull, 0.0) + damper)
        better[:, n_rates:] = pull[:, n_rates:]
        return np.where(self.weight > EMPTY, better, points)


def by_parameter(layout: Layout, paths: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Each parameter's `number` and `time`, from a batch of `Table.paths`."""
    time = paths.diagonal(0, 1, 2)
    number = layout.join(paths[:, :-1], paths[:, -1], np.zeros(time.shape))
    number[:, : len(layout.origins)] *= points[:, : len(layout.origins)]
    return number, time @ layout.owners


def per(amount: Floats, base: Floats) -> Floats:
    """Nothing is counted where the base is 0."""
    return amount / np.where(base > 0, base, np.inf)
