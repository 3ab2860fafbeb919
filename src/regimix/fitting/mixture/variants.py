"""The field effects among which a labelled fit chooses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Floats
from ...constraints import Constraints
from ...families.field_effect import FieldEffect
from ...models.mixture.layout import Layout
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.normal import NormalGroups
from ...models.mixture.passes import Passes
from ...models.mixture.prior import Prior
from .forms import field_effect_like
from .validation import Trained, trained

DF = 4.0
# What the unlabelled groups together weigh, beside the labelled ones. At most, each counts once.
SHARES = (0.01, 0.5, np.inf)
PREFERRED = 3


@dataclass(frozen=True)
class Variants:
    """Candidate 2 n has one `between` for all classes, and candidate 2 n + 1 one for each. Both
    give the unlabelled groups share n."""

    pooled: FieldEffect
    n_classes: int
    n_unlabelled: int

    @classmethod
    def of(cls, passes: Passes) -> "Variants":
        family, labels = passes.groups.family, passes.labels
        assert isinstance(family, FieldEffect)
        assert labels is not None
        return cls(family, int(labels.max()) + 1, int((labels < 0).sum()))

    def train(self, passes: Passes) -> list[Trained]:
        """Each candidate starts from a simpler one."""
        (shared, own), d = self._structures, self.pooled.n_columns
        table, prior = self.start(passes)
        point, candidates = shared[0].join(np.full(len(table), 1 / len(table)), table), []
        for share in SHARES[: None if self.n_unlabelled else 1]:
            objective = Likelihood(shared[0], self.weighted(passes, share, shared[0]), prior)
            candidates.append(trained(objective, shared[1], point))
            weights, table = shared[0].split(point := candidates[-1].point)
            towards = Prior(own[0].family, d + 2, shared[0].family.unpack(table)[1][0])
            objective = Likelihood(own[0], self.weighted(passes, share, own[0]), towards)
            candidates.append(trained(objective, own[1], own[0].join(weights, table)))
        return candidates

    def weighted(self, passes: Passes, share: float, layout: Layout) -> Passes:
        assert passes.labels is not None
        known = passes.labels >= 0
        total = min(share * max(known.sum(), 1), max(self.n_unlabelled, 1))
        credit = np.where(known, 1.0, total / max(len(known) - known.sum(), 1))
        return passes.seen_by(layout.family).weighted(credit)

    def start(self, passes: Passes) -> tuple[Floats, Prior]:
        """The labelled groups' means, and a pull on `between` towards a multiple of `within`.

        The scatters show `within` well, however few groups have labels. The multiple is what those
        groups show, and failing that a quarter of what all groups show.
        """
        pooled, groups, labels, d = self.pooled, passes.groups, passes.labels, self.pooled.n_columns
        assert isinstance(groups, NormalGroups)
        members = labels == np.arange(self.n_classes)[:, None]
        counts, sums = members * 1.0 @ ~np.isnan(groups.mean), members @ np.nan_to_num(groups.mean)
        means = np.where(counts > 0, sums / counts.clip(1), pooled.mean)
        own = passes.take(np.flatnonzero(labels >= 0))
        squares = np.zeros(2)
        for positions, chunk in replace(own.groups, family=pooled.normal).chunks:
            table = np.hstack([means, pooled.normal.table[[0] * len(means), d:]])
            under = chunk.under(table[None])
            q = under.q[0, own.labels[positions], np.arange(len(chunk))]
            squares += (q / chunk.rows).sum(), under.n_seen * len(chunk)
        freedom = (counts - 1).clip(0).sum() / d
        overall = np.trace(np.linalg.solve(pooled.within, pooled.between)) / d / 4
        seen = max(squares[0] / max(freedom * d, 1e-9), 1e-6 * overall) if freedom else overall
        ratio = seen ** (freedom / (freedom + 1)) * overall ** (1 / (freedom + 1))
        family = self._structures[0][0].family
        table = family.table[[0] * len(means)]
        table[:, :d] = means
        table[:, d : len(pooled.normal.entries)] = ratio * pooled.normal.table[:, d:]
        return table, Prior(family, d + 2, ratio * pooled.within)

    @cached_property
    def _structures(self) -> list[tuple[Layout, Constraints]]:
        families = (field_effect_like(self.pooled, own, DF) for own in (False, True))
        layouts = [Layout(family, self.n_classes) for family in families]
        return [(layout, Constraints(layout.parameters(), {})) for layout in layouts]


def described(passes: Passes, candidate: int, temperature: float) -> str:
    assert passes.credit is not None
    assert passes.labels is not None
    which = (
        "a covariance between groups for each class"
        if candidate % 2
        else "one covariance between groups for all classes"
    )
    weight, count = passes.credit.min(), np.count_nonzero(passes.labels < 0)
    others = f", a weight of {weight:.2g} for each of {count:,} unlabelled groups," * bool(count)
    return (
        f"Cross-validation over the labelled groups chose {which}{others} and a temperature of "
        f"{temperature:.2g} for the probabilities."
    )
