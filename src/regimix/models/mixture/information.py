"""Three sums of the groups' squared scores: the missing information, a sandwich's meat, and Σ J_j.

A group of class l has the complete-data score 1 / α_l for that weight, and its family's score for
that class's entries. Its own score is the posterior mean of these.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...arrays import Flags, Floats, Integers
from ...objective import FINE
from .layout import Layout
from .passes import Passes, Visit

_DRAWS_AT_ONCE = 1 << 21
_MOST_DRAWS = 1 << 26


def missing(visit: Visit, layout: Layout, weights: Floats, precision: float) -> Floats:
    """The variance of the complete-data score, over the groups whose class is in doubt."""
    w, credit = visit.posterior[0], np.broadcast_to(visit.credit, visit.posterior.shape[2:])
    least = precision * np.minimum(w.mean(axis=1), weights)
    in_doubt = w * (1 - w) > least[:, None]
    out, weighted = np.zeros((layout.size, layout.size)), {}
    for j, groups, scores in _complete_scores(visit, layout, weights, in_doubt, telling=True):
        scores *= np.sqrt(credit[groups, None])
        weighted[j] = groups, scores * w[j, groups, None]
        out[_block(layout, j, j)] += weighted[j][1].T @ scores
    return out - _squares(layout, weighted, w, least)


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
        h = visit.weights[0] * visit.under.influence() / np.maximum(total, 1e-300)[:, None]
        return [_squared_scores(visit, layout, weights[0], h)]

    n_groups = total**2 / np.maximum(squares, 1e-300)
    credit = passes.credit
    n_all = len(passes) if credit is None else credit.sum() ** 2 / (credit @ credit)
    df = np.full(layout.size, n_all - 1.0)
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
        squares = _squared_scores(visit, layout, weights[0])
        return [squares, missing(visit, layout, weights[0], FINE)]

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


def _squared_scores(
    visit: Visit, layout: Layout, weights: Floats, leverage: Floats | None = None
) -> Floats:
    w, least, weighted = visit.weights[0], FINE * weights, {}
    needed = visit.posterior[0] > least[:, None]
    for j, groups, scores in _complete_scores(visit, layout, weights, needed):
        scores *= w[j, groups, None]
        if leverage is not None:
            left = np.maximum(1 - leverage[j, groups, None], 1e-9)
            scores[:, 1 : 1 + layout.n_own] /= np.sqrt(left)
        weighted[j] = groups, scores
    return _squares(layout, weighted, visit.posterior[0], least)


def _complete_scores(
    visit: Visit, layout: Layout, weights: Floats, needed: Flags, telling: bool = False
) -> Iterator[tuple[int, Integers, Floats]]:
    """A class, the groups `needed` in it, and their scores (groups, 1 + k), its weight's first."""
    of_family = visit.under.telling_scores if telling else visit.under.scores
    for j, groups in enumerate(map(np.flatnonzero, needed)):
        if len(groups) and weights[j] > 0:
            scores = np.empty((len(groups), 1 + layout.k))
            scores[:, 0] = (visit.say[groups] if visit.say.ndim else 1) / weights[j]
            scores[:, 1:] = of_family(j, groups, layout.k).T
            yield j, groups, scores


def _squares(
    layout: Layout, scores: dict[int, tuple[Integers, Floats]], w: Floats, least: Floats
) -> Floats:
    """The sum over groups of the squared sum over classes, from each class's groups and scores.

    Two classes meet only in the groups where the product of their posteriors `w` counts.
    """
    out, places = np.zeros((layout.size, layout.size)), np.full(w.shape, -1, dtype=np.int32)
    for j, (groups, _) in scores.items():
        places[j, groups] = np.arange(len(groups))
    for a, (groups, own) in scores.items():
        others = places[a + 1 :, groups]
        bar = np.minimum(least[a], least[a + 1 :, None])
        meet = (others >= 0) & (w[a, groups] * w[a + 1 :, groups] > bar)
        for n in np.flatnonzero(meet.any(axis=1)).tolist():
            both, b = np.flatnonzero(meet[n]), a + 1 + n
            theirs = scores[b][1].take(others[n, both], axis=0)
            out[_block(layout, a, b)] += own.take(both, axis=0).T @ theirs
    out = out + out.T
    for j, (_, own) in scores.items():
        out[_block(layout, j, j)] += own.T @ own
    return out


def _block(layout: Layout, a: int, b: int) -> tuple[Integers, Integers]:
    return layout.places[a, :, None], layout.places[b]
