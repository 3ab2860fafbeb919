"""The models among which a labelled fit chooses.

They differ in the covariance B of a class's groups: a field effect's `between`, or without groups
the covariance of rows. Either follows the mean in a table's row.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats
from ...constraints import Constraints
from ...families import MVNormal
from ...families.field_effect import FieldEffect
from ...models.mixture.layout import Layout
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.normal import NormalGroups
from ...models.mixture.passes import Passes
from ...models.mixture.prior import Prior
from . import structure
from .validation import Trained, trained

DF = 4.0
# What the unlabelled groups together weigh, beside the labelled ones. At most, each counts once.
SHARES = (0.01, 0.5, np.inf)
PREFERRED = 3


@dataclass(frozen=True)
class Variants:
    """Candidate 2 n has one B for all classes, and candidate 2 n + 1 one for each, which is pulled
    towards that. Both give the unlabelled groups share n."""

    pooled: FieldEffect | MVNormal
    n_classes: int
    n_unlabelled: int

    @classmethod
    def of(cls, passes: Passes) -> "Variants":
        assert isinstance(passes.groups, NormalGroups)
        assert passes.labels is not None
        n_classes, n_unlabelled = passes.labels.max() + 1, np.sum(passes.labels < 0)
        return cls(passes.groups.family, int(n_classes), int(n_unlabelled))

    def train(self, passes: Passes) -> list[Trained]:
        """Each candidate starts from a simpler one."""
        normal, candidates = self._shape, []
        weights, (table, target) = np.full(self.n_classes, 1 / self.n_classes), self._start(passes)
        for share in SHARES[: None if self.n_unlabelled else 1]:
            candidates.append(self._trained(passes, share, weights, table, target, shared=True))
            weights, table = candidates[-1].objective.layout.split(candidates[-1].point)
            common = normal.unpack(table[0, : len(normal.entries)])[1]
            candidates.append(self._trained(passes, share, weights, table, common, shared=False))
        return candidates

    def weighted(self, passes: Passes, share: float, layout: Layout) -> Passes:
        assert passes.labels is not None
        known = passes.labels >= 0
        total = min(share * max(known.sum(), 1), max(self.n_unlabelled, 1))
        credit = np.where(known, 1.0, total / max(len(known) - known.sum(), 1))
        return passes.seen_by(layout.family).weighted(credit)

    def _trained(
        self,
        passes: Passes,
        share: float,
        weights: Floats,
        table: Floats,
        target: Floats,
        shared: bool,
    ) -> Trained:
        layout, constraints = self._structures[shared]
        prior = Prior(self._shape, len(target) + 2, target, shared)
        objective = Likelihood(layout, self.weighted(passes, share, layout), prior)
        return trained(objective, constraints, layout.join(weights, table))

    def _start(self, passes: Passes) -> tuple[Floats, Floats]:
        """A table with the labelled groups' means, and the B towards which a shared one is pulled.

        That is a multiple of `_shape`: what the labelled groups show, averaged on the log scale
        with one group's worth of a quarter of what all groups show.
        """
        shape, groups, labels, d = self._shape, passes.groups, passes.labels, self.pooled.n_columns
        assert isinstance(groups, NormalGroups)
        assert labels is not None
        members = 1.0 * (labels == np.arange(self.n_classes)[:, None])
        counts, sums = members @ ~np.isnan(groups.mean), members @ np.nan_to_num(groups.mean)
        table = shape.table[[0] * self.n_classes]
        table[:, :d] = np.where(counts > 0, sums / counts.clip(1), shape.mean)
        known, squares = np.flatnonzero(labels >= 0), 0.0
        for positions, chunk in groups.take(known).seen_by(shape).chunks:
            own = labels[known[positions]], np.arange(len(chunk))
            squares += (chunk.under(table[None]).q[0, *own] / chunk.rows).sum()
        total = shape.unpack(self.pooled.table[0, : table.shape[1]])[1]
        overall, freedom = (
            np.trace(np.linalg.solve(shape.cov[0], total)) / d / 4,
            (counts - 1).clip(0).sum(),
        )
        seen = squares / freedom if squares * freedom > 0 else overall
        ratio = seen * (overall / seen) ** (d / (d + freedom))
        table[:, d:] *= ratio
        rest = self.pooled.table[[0] * self.n_classes, table.shape[1] :]
        return np.hstack([table, rest]), ratio * shape.cov[0]

    @cached_property
    def _shape(self) -> MVNormal:
        """Scatters show `within` however few groups have labels. Without them, the variances."""
        pooled = self.pooled
        if isinstance(pooled, FieldEffect):
            return MVNormal(pooled.mean, pooled.within)
        return MVNormal(pooled.mean, pooled.cov * np.eye(pooled.n_columns))

    @cached_property
    def _structures(self) -> dict[bool, tuple[Layout, Constraints]]:
        """By whether B is shared."""
        form, r, out = self.pooled, self.n_classes, {}
        for shared in (True, False):
            if isinstance(pooled := self.pooled, FieldEffect):
                between = pooled.between if shared else pooled.between[None]
                form = FieldEffect(pooled.mean, between, pooled.within, DF, pooled.columns)
            out[shared] = structure.build(
                form, r, r, None, None, None, "shared" if shared else None
            )
        return out


def described(passes: Passes, candidate: int, temperature: float) -> str:
    assert passes.credit is not None
    assert passes.labels is not None
    which = "a covariance for each class" if candidate % 2 else "one covariance for all classes"
    weight, count = passes.credit.min(), np.count_nonzero(passes.labels < 0)
    others = f", a weight of {weight:.2g} for each of {count:,} unlabelled groups," * bool(count)
    caution = " The classes' shares lean on the labelled groups, as if those were drawn at random."
    caution *= bool(weight < 1)
    if passes.say_of_labels < 1:
        caution = " The labels do not look drawn at random, so all groups set the classes' shares."
    return (
        f"Cross-validation over the labelled groups chose {which}{others} and a temperature of "
        f"{temperature:.2g} for the probabilities.{caution}"
    )
