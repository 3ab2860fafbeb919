"""Starting points for any family: share the groups out among the classes, and fit each class."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Flags, Floats, Integers
from ..chain import draw_index
from .groups import normalise
from .normal import NormalGroups

if TYPE_CHECKING:
    from .likelihood import Likelihood

_MOST_GROUPS = 2048


@dataclass(frozen=True)
class Proposals:
    objective: "Likelihood"

    @classmethod
    def on(
        cls, objective: "Likelihood", rng: np.random.Generator, misfits: Floats | None = None
    ) -> "Proposals":
        many = objective.n_rows > 1.5 * _MOST_GROUPS
        return cls(objective.sample(_MOST_GROUPS, rng, misfits) if many else objective)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """k-means++ on each table of features in turn. Labelled groups seed their classes."""
        r, tables = self.objective.layout.n_states, self.objective.features
        labels, owners = self.objective.passes.labels, np.empty((count, len(tables[0])), np.intp)
        for n, features in enumerate(tables):
            runs = owners[n :: len(tables)]
            known = range(0 if labels is None else labels.max() + 1)
            seeds = [features[labels == j].mean(axis=0) for j in known]
            centres = _spread_out(features, seeds, len(runs), r, rng)
            runs[:] = _k_means(features, centres, np.arange(len(runs)) % 4 != 3)
        return self.fitted(np.eye(r)[owners].mT)

    def neighbours(self, point: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Split and merge: a class j gives its groups up to the others, and takes part of class i.

        That is one of two clusters in i, its core, or groups like one that fits ill.
        """
        objective, r = self.objective, self.objective.layout.n_states
        groups, (weights, table) = objective.passes.groups, objective.layout.split(point)
        joint = objective.passes.log_density(table) + np.log(weights)[:, None]
        joint = np.maximum(joint + groups.constants, -1e100)
        owner, fit = joint.argmax(axis=0), joint.max(axis=0) / groups.rows.clip(1)
        second, best = np.sort(joint, axis=0)[[max(r - 2, 0), -1]]
        worth, sizes = np.bincount(owner, best - second, r), np.bincount(owner, minlength=r)
        typical = np.bincount(owner, fit, r) / sizes.clip(1)
        surprise = np.maximum(typical[owner] - fit, 0.0) ** 2 + 1e-300
        diffuse = sizes / (1 + typical.argsort().argsort()) ** 2

        posteriors = joint[None].repeat(count, axis=0)
        for n, posterior in enumerate(posteriors):
            j = draw_index(1 / (1 + worth.argsort().argsort()) ** 2, rng)
            posterior[j] = -1e101
            normalise(posterior)
            i = draw_index(diffuse if n % 2 else sizes, rng)
            misfit = draw_index(surprise, rng)
            i = owner[misfit] if n % 4 == 2 else i
            members = np.flatnonzero(posterior[i] > 0.5) if i != j else np.flatnonzero(owner == j)
            features = objective.features[rng.integers(len(objective.features))]
            if len(members) > 1:
                way = "misfit" if n % 4 == 2 else "core" if n % 8 == 7 else "clusters"
                members = members[
                    _part(features[members], features[misfit], fit[members], way, rng)
                ]
            posterior[:, members] = np.eye(r)[j, :, None]
        return self.fitted(posteriors)

    def fitted(self, posteriors: Floats) -> Floats:
        """Each class's fit to its share (models, r, G) of the groups, begun from the pooled fit."""
        layout, passes = self.objective.layout, self.objective.passes
        if passes.labels is not None:
            known = passes.labels >= 0
            posteriors[..., known] = np.eye(layout.n_states)[:, passes.labels[known]]
        # A little of every group keeps a class of a row or two from collapsing, and others from
        # ruling a value out. It would stretch a normal class that lies very far from the rest.
        rows, d = passes.groups.rows, layout.family.n_columns
        little = min(d / rows.sum(), 0.04) / 16
        if isinstance(passes.groups, NormalGroups):
            little *= (posteriors @ rows < 10 * d)[..., None]
        points = np.tile(layout.plain_point(), (len(posteriors), 1))
        for _ in range(2 if layout.family.n_extra else 1):  # others have a closed form
            better = self.objective.fitted_to(points, posteriors + little)
            usable: Flags = np.isfinite(better).all(axis=1)
            usable[usable] = ~self.objective.collapsed(better[usable])
            points[usable] = better[usable]
        return layout.arranged(points)


def _spread_out(
    features: Floats, seeds: list[Floats], count: int, r: int, rng: np.random.Generator
) -> Floats:
    """(count, r, f): centres far from each other. Each is the best of three draws."""
    centres, runs = np.empty((count, r, features.shape[1])), np.arange(count)
    nearest = np.full((count, len(features)), np.inf)
    for j in range(r):
        chances = nearest if j else np.ones_like(nearest)
        drawn = features[np.array([draw_index(chances, rng) for _ in range(3 if j else 1)]).T]
        candidates = np.tile(seeds[j], (count, 1, 1)) if j < len(seeds) else drawn
        distance = np.minimum(_distances(features, candidates), nearest[:, None])
        best = distance.sum(axis=2).argmin(axis=1)
        centres[:, j], nearest = candidates[runs, best], distance[runs, best]
    return centres


def _k_means(features: Floats, centres: Floats, moving: Flags) -> Integers:
    """(runs, G): each group's nearest centre, after a few of Lloyd's steps in the `moving` runs."""
    for _ in range(3):
        owners = _distances(features, centres).argmin(axis=1)
        members = (owners[:, None] == np.arange(centres.shape[1])[:, None]).astype(float)
        means = (members @ features + 1e-9 * centres) / (members.sum(axis=2)[..., None] + 1e-9)
        centres = np.where(moving[:, None, None], means, centres)
    return owners


def _part(
    features: Floats, misfit: Floats, fit: Floats, way: str, rng: np.random.Generator
) -> Integers:
    """Some of a class's groups, to found another."""
    if way == "clusters":
        centres = _spread_out(features, [], 1, 2, rng)
        return np.flatnonzero(_k_means(features, centres, np.ones(1, dtype=bool))[0])
    if way == "core":
        return (-fit).argsort()[: len(fit) // 2]
    return _distances(features, misfit[None])[0].argsort()[: int((len(fit) / 2) ** rng.random())]


def _distances(features: Floats, centres: Floats) -> Floats:
    """(..., centres, G), squared."""
    lengths = np.vecdot(centres, centres)[..., None] + np.vecdot(features, features)
    return abs(lengths - 2 * centres @ features.T)
