"""Cross-validation over labelled groups: it compares models, and calibrates their posteriors."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Integers
from ...constraints import Constraints
from ...estimation.em import climb
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.passes import Passes

_STEPS, _SETTLED = 12, 0.1  # predictions settle long before estimates do


class Trained(NamedTuple):
    objective: Likelihood
    constraints: Constraints
    point: Floats

    def log_density(self, passes: Passes) -> Floats:
        """(r, G), for other groups."""
        layout = self.objective.layout
        return passes.seen_by(layout.family).log_density(layout.split(self.point)[1])

    def log_joint(self, passes: Passes) -> Floats:
        weights = self.objective.layout.split(self.point)[0]
        return self.log_density(passes) + np.log(weights)[:, None]


Trainer = Callable[[Passes], list[Trained]]  # fits each candidate to labelled groups


def trained(objective: Likelihood, constraints: Constraints, start: Floats) -> Trained:
    runs = climb(objective, constraints, start[None], _STEPS, _SETTLED)
    return Trained(objective, constraints, runs.points[0])


def training_set(
    passes: Passes, rng: np.random.Generator, labelled: int | None = 2000, unlabelled: int = 1000
) -> Integers:
    """The positions of at most about so many groups, with some from every class."""
    labels = passes.labels
    assert labels is not None
    order, kinds = rng.permutation(len(labels)), [(labels < 0, unlabelled), (labels >= 0, labelled)]
    kinds += [(labels == j, 32) for j in range(labels.max() + 1)]
    return np.unique(np.concatenate([order[kind[order]][:most] for kind, most in kinds]))


def held_out(
    passes: Passes, filled: Passes, kept: Integers, train: Trainer, rng: np.random.Generator
) -> tuple[Floats, Integers]:
    """log α q (candidates, r, labelled groups), from fits that did not know the group's label, and
    those labels. The fits are to the `kept` groups, as `filled`. A class with no label gets -inf.
    """
    labels = passes.labels
    assert labels is not None
    known = rng.permutation(np.flatnonzero(labels >= 0))
    known = known[labels[known].argsort(kind="stable")]  # so that folds share each class evenly
    n_folds, joints = min(len(known), 10 if len(known) < 200 else 5), []
    folds = [known[n::n_folds] for n in range(n_folds)]
    for fold in folds:
        hidden = labels.copy()
        hidden[fold] = -1
        candidates, tested = train(replace(filled, labels=hidden).take(kept)), passes.take(fold)
        joints.append(np.array([candidate.log_joint(tested) for candidate in candidates]))
        joints[-1][:, np.setdiff1d(labels[fold], hidden)] = -np.inf
    return np.concatenate(joints, axis=2)[..., np.concatenate(folds).argsort()], labels[labels >= 0]
