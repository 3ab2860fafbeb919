"""Three sums of the groups' squared scores: the missing information, a sandwich's meat, and Σ J_j.

A group of class l has the complete-data score 1 / α_l for that weight, and its family's score for
that class's entries. Its own score is the posterior mean of these.
"""

from typing import Any

import numpy as np

from ...arrays import Flags, Floats, Integers
from ...objective import FINE
from .layout import Layout
from .passes import Passes, Visit

_NEGLIGIBLE = 1e-9
_DRAWS_AT_ONCE = 1 << 21
_MOST_DRAWS = 1 << 26


def missing(visit: Visit, layout: Layout, weights: Floats, precision: float) -> Floats:
    """The variance of the complete-data score, over the groups whose class is in doubt."""
    w, out = visit.posterior[0], np.zeros((layout.size, layout.size))
    usual = np.minimum(w.mean(axis=1), weights)[:, None]
    in_doubt = np.flatnonzero((w * (1 - w) > precision * usual).any(axis=0))
    if not len(in_doubt):
        return out
    credit = np.sqrt(np.broadcast_to(visit.credit, w.shape[1:])[in_doubt])
    w = w[:, in_doubt]
    scores = _complete_scores(visit, layout, weights, in_doubt) * credit
    for j, (cells, score) in enumerate(zip(layout.cells, scores, strict=True)):
        places = np.r_[j, cells]
        out[np.ix_(places, places)] += score * w[j] @ score.T
    return out - _squares(layout, scores * w[:, None])


def meat(passes: Passes, layout: Layout, point: Floats) -> tuple[Floats, Floats]:
    """The sum of squared scores, and each parameter's degrees of freedom.

    A group with the share h of its class pulls the estimate towards itself, so its score is
    divided by √(1 - h). A class has 1 / Σ h² - 1 degrees of freedom.
    """
    weights, tables = layout.split(point[None])

    def shares(visit: Visit) -> list[Any]:
        h = visit.weights[0] * visit.under.influence()
        return [h.sum(axis=1), (h**2).sum(axis=1)]

    total, squares = passes.total(weights, tables, shares)

    def finish(visit: Visit) -> list[Any]:
        w = visit.weights[0]
        h = w * visit.under.influence() / np.maximum(total, 1e-300)[:, None]
        scores = _complete_scores(visit, layout, weights[0]) * w[:, None]
        scores[:, 1 : 1 + layout.n_own] /= np.sqrt(np.maximum(1 - h, 1e-9))[:, None]
        return [_squares(layout, scores)]

    n_groups = total**2 / np.maximum(squares, 1e-300)
    credit = (passes.groups.rows > 0) * (1.0 if passes.credit is None else passes.credit)
    df = np.full(layout.size, n_all := credit.sum() ** 2 / (credit @ credit)) - 1
    df[layout.cells[:, : layout.n_own]] = np.minimum(n_groups, n_all)[:, None] - 1
    return passes.total(weights, tables, finish)[0], df


def expected(
    passes: Passes, layout: Layout, point: Floats, positions: Integers, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Σ J_j over the groups at `positions`, and the information that hidden classes cost them.

    It is the mean over many copies of each group, drawn from every class in turn.
    """
    (weights, tables), cost = layout.split(point[None]), passes.groups.draws_per_group
    wanted = min(max(100_000, 200 * layout.size), _MOST_DRAWS / cost) / layout.n_states
    copies = int(wanted // len(positions)) + 1
    alike = positions.repeat(copies)

    def finish(visit: Visit) -> list[Any]:
        scores = _complete_scores(visit, layout, weights[0]) * visit.posterior[0][:, None]
        return [_squares(layout, scores), missing(visit, layout, weights[0], FINE)]

    sums = np.zeros((2, layout.size, layout.size))
    for some in np.array_split(
        alike, min(int(len(alike) * cost // _DRAWS_AT_ONCE) + 1, len(alike))
    ):
        for j in np.flatnonzero(weights[0]):
            copy = drawn(passes, layout, point, some, np.full(len(some), j), rng)
            sums += weights[0, j] / copies * np.array(copy.total(weights, tables, finish))
    return sums[0], sums[1]


def drawn(
    passes: Passes,
    layout: Layout,
    point: Floats,
    positions: Integers,
    classes: Integers,
    rng: np.random.Generator,
) -> Passes:
    """Groups like those at `positions`, from these classes. Those that had a label have one."""
    family = layout.family.with_table(layout.split(point)[1])
    groups = passes.groups.redrawn(positions, family, classes, rng)
    if passes.labels is None:
        return Passes(groups, passes.engine)
    labels = np.where(passes.labels[positions] < 0, -1, classes)
    copy = Passes(groups, passes.engine, labels)
    return copy if passes.credit is None else copy.weighted(passes.credit[positions])


def _complete_scores(
    visit: Visit, layout: Layout, weights: Floats, groups: Integers | slice = slice(None)
) -> Floats:
    """(r, 1 + k, groups): for each class's weight, and then for its entries."""
    needed: Flags = np.zeros(visit.posterior.shape[1:], dtype=bool)
    needed[:, groups] = visit.posterior[0][:, groups] > _NEGLIGIBLE * weights[:, None]
    entries = visit.under.scores(needed, layout.k)[..., groups]
    per_weight = 1 / np.where(weights > 0, weights, np.inf)
    first = np.broadcast_to(per_weight[:, None, None], (len(weights), 1, entries.shape[2]))
    return np.concatenate([first, entries], axis=1)


def _squares(layout: Layout, scores: Floats) -> Floats:
    by_group = layout.summed(scores[:, 0].T, scores[:, 1:].transpose(2, 0, 1))
    return by_group.T @ by_group
