"""The log-likelihood of event times as a function of the parameters."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Flags, Floats, Integers
from ...calendar import Timeline
from ...objective import EMPTY, FINE, Evaluation
from .. import states
from ..differences import missing_information
from ..passes import Passes
from ..series import Series
from ..series_likelihood import SeriesLikelihood
from ..sweep import Batch, Sweep, UnderflowError
from ..tiles import CONTINUES, Tiles
from ..totals import Totals
from . import simulation, steps
from .layout import Layout
from .rounded import Rounded
from .starts import Starts

_ONLY_TIES = 50.0  # a state with so many events in the shortest gap explains nothing but ties


class Counts(NamedTuple):
    """For a batch. Were the path seen, a rate x would add `number` log x - `time` x."""

    loglik: Floats
    number: Floats  # (models, parameters): of switches or events; 0 for the initial law
    time: Floats  # (models, parameters): in the state that the rate belongs to
    weight: Floats  # (models, parameters)
    pull: Floats  # (models, parameters): the score from the laws that open the segments
    stiffness: Floats  # (models, parameters, parameters): the information from those


@dataclass
class Likelihood(SeriesLikelihood):
    layout: Layout
    overhead = 6e4

    def batch(self, points: Floats) -> Batch:
        return self.layout.batch(points)

    def evaluate(self, point: Floats, *, missing: bool, precision: float = FINE) -> Evaluation:
        here = self._counts(self.passes, point[None])
        score, complete = _score(here, point)[0], _complete(here, point)
        lost = None
        if missing and precision * self.n_rows > self.layout.n_rates:  # about rounding's error
            lost = self._missing(None, self._counts(None, point[None]), point)
        elif missing:
            lost = self._missing(self.passes, here, point)
        return Evaluation(point, float(here.loglik[0]), score, here.weight[0], complete, lost)

    def em_step(self, points: Floats, fixed: Flags) -> tuple[Floats, Floats, Floats]:
        """Rydén's (1996) step, number / time. The opening laws pull on it, against a damper that
        is as stiff as they are, so that its fixed points are those of the score."""
        here = self._counts(None, points)
        pull = here.pull * points
        damper = points * (abs(here.stiffness) @ points[..., None])[..., 0]
        gains = here.number + np.maximum(pull, 0.0) + damper
        better = points * _per(gains, here.time * points + np.maximum(-pull, 0.0) + damper)
        initials = np.s_[:, self.layout.n_rates :]
        better[initials] = pull[initials]
        return here.loglik, np.where(here.weight > EMPTY, better, points), here.weight

    def run_scores(self, point: Floats, axes: Floats, edges: Integers) -> Floats:
        laws, slopes = self.layout.openings_and_slopes(point)
        opening = _per(np.einsum("pok,pd->okd", slopes, axes), laws[..., None])

        def finish(sweep: Sweep) -> list[tuple[Integers, Floats]]:
            tiles = sweep.tiles
            fresh = tiles.opening != CONTINUES
            first = tiles.unpack(sweep.smoothed[:, tiles.bounds[:-1]].transpose(1, 0, 2))[fresh]
            opened = np.einsum("bk,bkd->bd", first, opening[tiles.opening[fresh] - 1])
            starts, paths = _paths_by_run(sweep, edges)
            count, time = self._by_parameter(paths, point[None])
            return [(tiles.starts[fresh], opened), (starts, (_per(count, point) - time) @ axes)]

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

    def _scores(self, passes: Passes | None, points: Floats) -> tuple[Floats, Floats]:
        here = self._counts(passes, points)
        return here.loglik, _score(here, points)

    def _missing(self, passes: Passes | None, here: Counts, point: Floats) -> Floats:
        def scores(points: Floats) -> tuple[Floats, Floats]:
            """The first is `point` itself, which needs no second pass."""
            logliks, others = self._scores(passes, points[1:])
            return np.append(here.loglik, logliks), np.vstack([_score(here, point), others])

        return missing_information(scores, point, _complete(here, point), np.sign(point))

    def _counts(self, passes: Passes | None, points: Floats) -> Counts:
        layout, r = self.layout, self.layout.n_states
        laws, slopes = layout.openings_and_slopes(points)
        loglik, paths, by_law = self._totals(passes, points, laws)
        count, time = self._by_parameter(paths, points)
        slopes = slopes.reshape(*points.shape, -1)
        laws, by_law = (x.reshape(-1, 1, 2 * r) for x in (laws, by_law))

        opened = (laws * by_law).reshape(-1, 2, r)
        weight = (count @ layout.owners.T + opened.sum(axis=1)) @ layout.owners
        weight[:, layout.n_rates :] = opened[:, :1].sum(axis=2)
        pull, stiffness = np.vecdot(slopes, by_law), slopes * _per(by_law, laws) @ slopes.mT
        return Counts(loglik, count, time, weight, pull, stiffness)

    def _totals(self, passes: Passes | None, points: Floats, laws: Floats) -> tuple[Floats, ...]:
        """As `Rounded.totals`. With no `passes`, they are for the rounded gaps."""
        if passes is None:
            try:
                return self._rounded.totals(points[:, self.layout.cells], laws)
            except UnderflowError:
                passes = self._rounded_passes

        def batch_of(which: Array) -> Batch:
            return self.layout.batch(points[which], laws[which])

        numbers: Array = np.arange(len(points))
        sums = self._sums(passes, self._at_once, numbers, Totals.of, batch_of)
        return (totals := Totals(*sums)).loglik, totals.transition, totals.openings

    def _by_parameter(self, paths: Floats, points: Floats) -> tuple[Floats, Floats]:
        """Each parameter's count and time, from a batch of `Table.paths`."""
        layout, time = self.layout, paths.diagonal(0, 1, 2)
        count = layout.join(paths[:, :-1], paths[:, -1], np.zeros(time.shape))
        count[:, : len(layout.origins)] *= points[:, : len(layout.origins)]
        return count, time @ layout.owners

    def _drawn(self, point: Floats, repeats: int, rng: np.random.Generator) -> Series:
        lengths = np.tile(np.diff(self.passes.series.bounds), repeats)
        bounds = np.concatenate([[0], lengths.cumsum()])
        gaps, _ = simulation.draw(*self.layout.split(self.layout.completed(point)), bounds, rng)
        return Series([gaps], Timeline(bounds), np.zeros(len(lengths), dtype=bool))


def _score(here: Counts, points: Floats) -> Floats:
    return _per(here.number, points) - here.time + here.pull


def _complete(here: Counts, point: Floats) -> Floats:
    return np.diag(_per(_per(here.number[0], point), point)) + here.stiffness[0]


def _per(amount: Floats, base: Floats) -> Floats:
    """Nothing is counted where the base is 0."""
    return amount / np.where(base > 0, base, np.inf)


def _paths_by_run(sweep: Sweep, edges: Integers) -> tuple[Integers, Floats]:
    """The first row of each run's part in this chunk, and its `Table.paths`.

    Given the states at their ends the gaps are independent, so each run can have a lane.
    """
    tiles, r = sweep.tiles, sweep.batch.n_states
    rows, ends = tiles.rows, np.empty((2, tiles.rows.stop - tiles.rows.start, r))
    tiles.to_rows(steps.before(sweep), ends[0])
    tiles.to_rows(steps.after(sweep), ends[1])
    cuts = np.unique(edges.clip(rows.start, rows.stop)) - rows.start
    zeros = np.zeros_like(cuts[1:])
    columns = [tiles.columns[0][rows], *ends[0].T, *ends[1].T]
    runs = Tiles(columns, cuts[:-1], np.diff(cuts), zeros, zeros, keep=True)
    values, table = runs.values(), steps.table_of(sweep)
    values[1:][np.isnan(values[1:])] = 0.0
    arrays = values[0], values[1 : r + 1], values[r + 1 :]
    paths = [table.paths(*arrays, *pair) for pair in pairwise(runs.bounds.tolist())]
    return rows.start + cuts[:-1], runs.unpack(np.array(paths))
