"""The mixture's log-likelihood as a function of its parameters: the paper's equation 6."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...arrays import Flags, Floats, Integers
from ...engines import Threads
from ...objective import EMPTY, FINE, Evaluation, Searchable, Variability
from ..narrowness import luck_of_narrow_states
from . import information
from .layout import Layout
from .passes import Passes, Visit
from .prior import Prior
from .starts import Proposals

_LABELS_SAMPLED = 32  # of each class, so that a sample ties it to its name


@dataclass
class Likelihood(Searchable):
    """To the search, each group is one of the `n_rows`."""

    layout: Layout
    passes: Passes
    prior: Prior | None = None

    def __post_init__(self) -> None:
        if self.layout.centring.parameters and self.passes.groups.family is not self.layout.family:
            self.passes = self.passes.seen_by(self.layout.family)  # which has its terms' origins
        self.n_rows = len(self.passes)
        self._constant = self.passes.constant

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        layout, r, k = self.layout, self.layout.n_states, self.layout.k
        weights, tables = layout.split(point[None])

        def finish(visit: Visit) -> list[Any]:
            hidden = information.missing(visit, layout, weights[0], precision) if missing else 0
            under, each, sums = visit.under, visit.weights, _totals(visit)
            return [*sums, under.curvature(each, sums[2], k), under.coverage(each), hidden]

        *sums, curvature, coverage, hidden = self.passes.total(weights, tables, finish)
        loglik, counts, (score, mass) = self._with_prior(tables, *sums)
        if self.prior and not layout.means_only:
            self.prior.add_curvature(tables, curvature)
        per_weight = 1 / np.where(weights[0] > 0, weights[0], np.inf)
        complete = np.diag(np.pad(counts[0] * per_weight**2, (0, layout.size - r)))
        for cells, block in zip(layout.cells, curvature, strict=True):
            complete[np.ix_(cells, cells)] -= block
        weight = np.minimum(mass[0, :, :k], coverage[:, :k])
        return Evaluation(
            point,
            float(loglik[0]),
            layout.summed(counts[0] * per_weight, score[0]),
            layout.summed(np.full(r, counts.sum()), weight),
            complete,
            hidden if missing else None,
        )

    def scores(self, points: Floats) -> tuple[Floats, Floats]:
        weights, tables = self.layout.split(points)
        sums = self.passes.total(weights, tables, _totals)
        loglik, counts, (score, _) = self._with_prior(tables, *sums)
        return loglik, self.layout.summed(counts / np.where(weights > 0, weights, np.inf), score)

    def em_step(self, points: Floats, fixed: Flags) -> tuple[Floats, Floats, Floats]:
        weights, tables = self.layout.split(points)
        return self._improved(points, fixed, *self.passes.total(weights, tables, _totals))

    def fitted_to(self, points: Floats, posterior: Floats) -> Floats:
        """The M-step from `points`, with a given posterior (models, r, G)."""

        def finish(visit: Visit) -> list[Any]:
            return _totals(visit._replace(posterior=posterior[..., visit.positions]))

        sums = self.passes.total(*self.layout.split(points), finish)
        return self._improved(points, np.zeros(points.shape[1], dtype=bool), *sums)[1]

    def collapsed(self, points: Floats) -> Flags:
        return self.layout.family.collapsed(self.layout.split(points)[1]).any(axis=-1)

    def handicap(self, points: Floats, weight: Floats) -> Floats:
        layout = self.layout
        luck = luck_of_narrow_states(
            layout.family, layout.split(points)[1], weight[:, layout.cells]
        )
        return luck + layout.numbering.penalty * layout.is_out_of_order(points)

    def sample(self, n_rows: int, rng: np.random.Generator, misfits: Floats | None = None) -> Self:
        chosen = [rng.choice(self.n_rows, min(n_rows, self.n_rows), replace=False)]
        labelled, classes = self.passes.labelled
        for j in range(self.layout.n_states):
            chosen.append(rng.permutation(labelled[classes == j])[:_LABELS_SAMPLED])
        if misfits is not None:
            chosen.append(self.passes.worst(self.layout.split(misfits)[1], n_rows // 16)[0])
        positions = np.sort(np.concatenate(chosen))
        return replace(self, passes=self.passes.take(positions[np.diff(positions, prepend=-1) > 0]))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return Proposals.on(self, rng).starts(count, rng)

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        return Proposals.on(self, rng, point).neighbours(point, count, rng)

    @cached_property
    def features(self) -> list[Floats]:
        return self.passes.groups.features()

    def sandwich(self, point: Floats, axes: Floats) -> Variability:
        meat, df = information.meat(self.passes, self.layout, point)
        return Variability(axes.T @ meat @ axes, df=df)

    def expected(self, point: Floats, axes: Floats, rng: np.random.Generator) -> Floats:
        layout = self.layout

        def of_part(passes: Passes, rng: np.random.Generator) -> Floats:
            return information.expected(passes, layout, point, np.arange(len(passes)), rng)[0]

        return axes.T @ sum(self.passes.apart(of_part, rng)) @ axes

    def simulated(self, point: Floats, rng: np.random.Generator) -> Self:
        passes, weights = self.passes.in_memory, self.layout.split(point)[0]
        classes = rng.choice(len(weights), self.n_rows, p=weights / weights.sum())
        drawn = information.drawn(passes, self.layout, point, np.arange(self.n_rows), classes, rng)
        return replace(self, passes=replace(drawn, engine=Threads(1)))

    def reported(self, points: Floats) -> Floats:
        return self.layout.centring.undone(points)

    def reported_slope(self, point: Floats) -> Floats:
        return self.reported(np.eye(len(point))).T

    def relabelling(self, order: Integers) -> Integers:
        return self.layout.relabelling(order)

    def on_data_of(self, other: Self) -> Self:
        return replace(self, passes=other.passes)

    def _with_prior(
        self, tables: Floats, loglik: Floats, counts: Floats, totals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        penalty = self.prior.add_totals(tables, totals) if self.prior else 0.0
        return loglik + self._constant + penalty, counts, totals

    def _improved(
        self, points: Floats, fixed: Flags, *sums: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Equations 7-9. A shared entry takes the weighted mean of the classes' updates."""
        layout, k = self.layout, self.layout.k
        tables = layout.split(points)[1]
        loglik, counts, (score, mass) = self._with_prior(tables, *sums)
        means = score / np.maximum(mass, 1e-300)
        means[..., :k] *= ~fixed[layout.cells]
        better, mass = layout.family.em_step(tables, means)[..., :k], mass[..., :k]
        better = np.where(mass > EMPTY, better, tables[..., :k])
        shared, parts = better[..., layout.n_own :], mass[..., layout.n_own :]
        shared[:] = ((shared * parts).sum(axis=1) / parts.sum(axis=1))[:, None]
        n_groups = counts.sum(axis=1, keepdims=True).repeat(layout.n_states, axis=1)
        return loglik, layout.join(counts / n_groups, better), layout.summed(n_groups, mass)


def _totals(visit: Visit) -> list[Any]:
    weights = visit.weights
    loglik = (visit.loglik * visit.credit if visit.credit.ndim else visit.loglik).sum(axis=1)
    counts = weights @ visit.say if visit.say.ndim else weights.sum(axis=2)
    return [loglik, counts, visit.under.totals(weights)]
