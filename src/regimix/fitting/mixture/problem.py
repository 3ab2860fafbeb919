"""The data, family and options of a mixture fit, which every number of classes shares."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats
from ...constraints import Constraints
from ...estimation.newton import Summit, hasten, settle
from ...estimation.stages import Plan, Progress, Stages
from ...families.field_effect import FieldEffect
from ...models.mixture import Mixture
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.normal import NormalGroups
from ...models.mixture.passes import Passes
from ...models.mixture.prior import Prior
from . import calibration, filling, quotas, structure, validation, variants
from .variants import Variants

_MOST_UNLABELLED = 10_000  # in a weighted fit, where more would add only time


class Solution(NamedTuple):
    objective: Likelihood
    constraints: Constraints
    summit: Summit
    met_tied_values: bool
    held_out: Floats | None = None  # (r, labelled groups): cross-validated posteriors
    temperature: float = 1.0
    notes: tuple[str, ...] = ()

    @property
    def point(self) -> Floats:
        return self.summit.evaluation.point


@dataclass(frozen=True)
class Problem:
    passes: Passes  # over the groups in which anything was observed
    at_hand: Passes  # the same, or the labelled ones and a sample
    named: list[Hashable]  # the labels
    is_default: bool  # whether the family was left to us
    prior: Prior | None
    start: Mixture | None
    options: dict[str, Any]  # tied, fixed and covariance
    max_steps: int
    rng: np.random.Generator
    notes: list[str]

    def is_weighted(self, n_classes: int) -> bool:
        """Whether cross-validation is free to choose among the `Variants`."""
        plain = self.start is None and all(given is None for given in self.options.values())
        return self._calibrates and plain and n_classes == len(self.named)

    def solve(self, n_classes: int, smaller: Solution | None, progress: Progress) -> Solution:
        """`smaller` has fewer classes, and the result is no lower."""
        if self.is_weighted(n_classes):
            return self._best_variant(progress)
        form = self.passes.groups.family
        layout, constraints = structure.build(
            form, n_classes, len(self.named), self.start, **self.options
        )
        objective, start, nested = Likelihood(layout, self.passes, self.prior), None, None
        _require_possible(objective, constraints)
        if smaller:
            fewer = smaller.objective.layout
            nested = layout.centring.done(
                fewer.enlarged(fewer.centring.undone(smaller.point), n_classes)
            )
        if self.start:
            start = layout.centring.done(layout.join(self.start.weights, self.start.emission.table))
        elif self._filled is not self.at_hand:
            rough = replace(objective, passes=self._filled)
            start = self._climb(rough, constraints, progress, None, nested).point
        solution = self._climb(objective, constraints, progress, start, nested)
        return self._validated(solution, progress) if self.named else solution

    def _validated(self, solution: Solution, progress: Progress) -> Solution:
        def train(passes: Passes) -> list[validation.Trained]:
            objective = replace(solution.objective, passes=passes)
            return [validation.trained(objective, solution.constraints, solution.point)]

        progress("Cross-validating", 0.9)
        kept = validation.training_set(self._filled, self.rng)
        joints, labels = validation.held_out(self.at_hand, self._filled, kept, train, self.rng)
        heat = calibration.choose(joints, labels, 0)[1] if self._calibrates else 1.0
        return solution._replace(held_out=calibration.calibrated(joints[0], heat), temperature=heat)

    def _best_variant(self, progress: Progress) -> Solution:
        progress("Cross-validating", 0.0)
        used = validation.training_set(self.at_hand, self.rng, None, _MOST_UNLABELLED)
        passes, filled = self.at_hand.take(used), self._filled.take(used)
        choices, kept = Variants.of(filled), validation.training_set(passes, self.rng)
        joints, labels = validation.held_out(passes, filled, kept, choices.train, self.rng)
        best, heat = calibration.choose(joints, labels, variants.PREFERRED)
        objective, constraints, start = chosen = choices.train(filled.take(kept))[best]
        passes = choices.weighted(passes, variants.SHARES[best // 2], objective.layout)
        passes = quotas.allowed_for(passes, chosen.log_density(passes), len(self.passes))
        solution = self._climb(replace(objective, passes=passes), constraints, progress, start)
        return solution._replace(
            held_out=calibration.calibrated(joints[best], heat),
            temperature=heat,
            notes=(variants.described(passes, best, heat),),
        )

    def _climb(
        self,
        objective: Likelihood,
        constraints: Constraints,
        progress: Progress,
        start: Floats | None,
        nested: Floats | None = None,
    ) -> Solution:
        layout, plan = objective.layout, _plan(objective, constraints)
        stages = Stages(objective, constraints, self.rng, self.max_steps, progress, plan)
        summit = stages.from_anywhere(nested) if start is None else stages.from_start(start)
        top, order = summit.evaluation, layout.ordering(summit.evaluation.point)
        top = replace(top, point=top.point[order]) if layout.is_large else top.permuted(order)
        summit = replace(summit, evaluation=top)
        return Solution(objective, constraints, summit, stages.met_tied_values)

    @property
    def _calibrates(self) -> bool:
        return (
            self.is_default and bool(self.named) and isinstance(self.at_hand.groups, NormalGroups)
        )

    @cached_property
    def _filled(self) -> Passes:
        return filling.filled(self.at_hand, self.prior)


def _plan(objective: Likelihood, constraints: Constraints) -> Plan:
    """The first sample gives every class dozens of groups, and enough rows for every parameter."""
    layout, size = objective.layout, objective.passes.groups.rows.mean()
    # A row informs a whole covariance matrix, so a wide class needs rows only for its means.
    n_means = layout.n_states * layout.family.n_columns
    n_rows = max(2048, min(20 * constraints.n_free, 8192), 20 * n_means)
    first = max(512, 64 * layout.n_states, n_rows / size)
    if isinstance(layout.family, FieldEffect):
        first = max(1024, 64 * layout.n_states, 20 * layout.family.n_columns)
    # A field effect's information costs ten steps of EM, and the others' about two.
    n_steps = 4 if isinstance(layout.family, FieldEffect) else 2
    finish = settle if layout.is_large else partial(hasten, em_steps=n_steps)
    # Groups are independent, so chance does less, unless their rows are taken to be so too.
    luck = 2.0 if size == 1 or isinstance(layout.family, FieldEffect) else 8.0
    return Plan(finish, int(first) // 16 * 16, layout.family.n_columns, size > 1, luck)


def _require_possible(objective: Likelihood, constraints: Constraints) -> None:
    """Refuse constraints that rule the data out."""
    if not constraints.fixed.any():
        return
    points = constraints.project(objective.layout.plain_point()[None])
    if objective.collapsed(points).any() or not np.isfinite(objective.scores(points)[0]).all():
        raise ValueError(
            "The fixed values, or the zeros of `start`, make some group impossible in every class, "
            "or leave a class with no valid spread. Change them."
        )
