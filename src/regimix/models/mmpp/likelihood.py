"""The log-likelihood of event times as a function of the parameters."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...arrays import Array, Flags, Floats, Integers
from ...calendar import Timeline
from ...objective import FINE, Evaluation
from .. import states
from ..differences import missing_information
from ..passes import Passes
from ..series import Series
from ..series_likelihood import SeriesLikelihood
from ..sweep import Batch, Sweep, UnderflowError
from ..tiles import CONTINUES
from ..totals import Totals
from . import counts, simulation, steps
from .counts import Counts, by_parameter, per
from .layout import Layout
from .rounded import Rounded
from .starts import Starts

_ONLY_TIES = 50.0  # a state with so many events in the shortest gap explains nothing but ties


@dataclass
class Likelihood(SeriesLikelihood):
    layout: Layout
    overhead = 6e4

    def batch(self, points: Floats) -> Batch:
        return self.layout.batch(points)

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        here, lost = Counts.of(self.layout, point[None], self._exact), None
        if missing and precision * self.n_rows > self.layout.n_rates:  # about rounding's error
            lost = self._missing(Counts.of(self.layout, point[None], self._rough), self._rough)
        elif missing:
            lost = self._missing(here, self._exact)
        loglik = float(here.loglik[0])
        return Evaluation(point, loglik, here.score[0], here.weight[0], here.complete, lost)

    def em_step(self, points: Floats, fixed: Flags) -> tuple[Floats, Floats, Floats]:
        here = Counts.of(self.layout, points, self._rough)
        return here.loglik, here.better(self.layout.n_rates), here.weight

    def run_scores(self, point: Floats, axes: Floats, edges: Integers) -> Floats:
        laws, slopes = self.layout.openings_and_slopes(point)
        opening = per(np.einsum("pok,pd->okd", slopes, axes), laws[..., None])

        def finish(sweep: Sweep) -> list[tuple[Integers, Floats]]:
            tiles = sweep.tiles
            fresh = tiles.opening != CONTINUES
            first = tiles.unpack(sweep.smoothed[:, tiles.bounds[:-1]].transpose(1, 0, 2))[fresh]
            opened = np.einsum("bk,bkd->bd", first, opening[tiles.opening[fresh] - 1])
            starts, paths = steps.paths_by_run(sweep, edges)
            count, time = by_parameter(self.layout, paths, point[None])
            return [(tiles.starts[fresh], opened), (starts, (per(count, point) - time) @ axes)]

        out = np.zeros((len(edges) - 1, axes.shape[1]))
        batch = self.batch(point[None])
        for rows, scores in self.passes.run(batch, finish, operator.iadd, both_ways=True):
            np.add.at(out, edges.searchsorted(rows, "right") - 1, scores)
        return out

    def reported(self, points: Floats) -> Floats:
        return self.layout.completed(points)

    def reported_slope(self, point: Floats) -> Floats:
        jacobian = np.eye(len(point))
        jacobian[self.layout.n_rates :] = self.layout.openings_and_slopes(point)[1][:, 0].T
        return jacobian

    def relabelling(self, order: Integers) -> Integers:
        return self.layout.relabelling(order)

    def collapsed(self, points: Floats) -> Flags:
        return self.layout.locations(points).max(axis=-1) > self._highest_rate

    def handicap(self, points: Floats, weight: Floats) -> Floats:
        layout = self.layout
        return np.zeros(len(points)) + layout.numbering.penalty * layout.is_out_of_order(points)

    def plain_point(self) -> Floats:
        """Every rate is the data's mean rate."""
        rates = np.full(self.layout.n_rates, 1 / np.nanmean(self.passes.series.columns[0]))
        return np.concatenate([rates, np.ones(self.layout.n_states)])

    def require_possible(self, point: Floats) -> None:
        """Refuse zeros that rule the data out. `point` is any that has them."""
        batch = self.batch(point[None])
        if (point == 0).any() and self.passes.loglik(batch) == -np.inf:
            states.refuse_impossible(self.passes, batch)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return self._starts.anywhere(count, rng)

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self._starts.near(point, count, rng)

    @cached_property
    def _starts(self) -> Starts:
        return Starts(self.layout, self.passes.series)

    @cached_property
    def _highest_rate(self) -> float:
        """A gap of 0 has the rate as its density, so it lets the likelihood grow without bound."""
        gaps = self.passes.series.columns[0]
        if not (gaps == 0).any():
            return np.inf
        return _ONLY_TIES / min(gaps.min(initial=np.inf, where=gaps > 0), np.nanmean(gaps))

    @cached_property
    def _rounded(self) -> Rounded:
        return Rounded(self.passes.series, self.passes.block)

    @cached_property
    def _rounded_passes(self) -> Passes:
        series = replace(self.passes.series, columns=[self._rounded.gaps])
        return Passes(series, self.passes.block, self.passes.engine)

    def _scores(self, passes: Passes, points: Floats) -> tuple[Floats, Floats]:
        here = Counts.of(self.layout, points, partial(self._exact, passes=passes))
        return here.loglik, here.score

    def _missing(self, here: Counts, totals: counts.Totals) -> Floats:
        def scores(points: Floats) -> tuple[Floats, Floats]:
            """The first point is that of `here`, which needs no second pass."""
            near = Counts.of(self.layout, points[1:], totals)
            return np.append(here.loglik, near.loglik), np.vstack([here.score, near.score])

        return missing_information(scores, here.points[0], here.complete, np.sign(here.points[0]))

    def _rough(self, points: Floats, laws: Floats) -> tuple[Floats, ...]:
        try:
            return self._rounded.totals(points[:, self.layout.cells], laws)
        except UnderflowError:
            return self._exact(points, laws, self._rounded_passes)

    def _exact(
        self, points: Floats, laws: Floats, passes: Passes | None = None
    ) -> tuple[Floats, ...]:
        def batch_of(which: Array) -> Batch:
            return self.layout.batch(points[which], laws[which])

        numbers: Array = np.arange(len(points))
        sums = self._sums(passes or self.passes, self._at_once, numbers, Totals.of, batch_of)
        return (totals := Totals(*sums)).loglik, totals.transition, totals.openings

    def _drawn(self, point: Floats, repeats: int, rng: np.random.Generator) -> Series:
        lengths = np.tile(np.diff(self.passes.series.bounds), repeats)
        bounds = np.concatenate([[0], lengths.cumsum()])
        gaps, _ = simulation.draw(*self.layout.split(self.layout.completed(point)), bounds, rng)
        return Series([gaps], Timeline(bounds), np.zeros(len(lengths), dtype=bool))
