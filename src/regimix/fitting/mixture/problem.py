"""The data, family and options of a mixture fit, which every number of classes shares."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, Integers
from ...constraints import Constraints
from ...estimation.newton import Summit, maximise, settle
from ...estimation.stages import Plan, Progress, Stages, rows_to_search
from ...families.field_effect import FieldEffect
from ...models.mixture import Mixture
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.passes import Passes
from ...models.mixture.prior import Prior
from . import calibration, structure, validation, variants
from .variants import Variants


class Solution(NamedTuple):
    objective: Likelihood
    constraints: Constraints
    summit: Summit
    met_tied_values: bool
    held_out: Floats | None = None  # (r, labelled groups): cross-validated posteriors
    temperature: float = 1.0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Problem:
    passes: Passes  # over the groups in which anything was observed
    named: list[Hashable]  # the labels
    is_default: bool  # whether the family was left to us
    prior: Prior | None
    start: Mixture | None
    options: dict[str, Any]  # tied, fixed and covariance
    max_steps: int
    rng: np.random.Generator

    def solve(self, n_classes: int, smaller: Solution | None, progress: Progress) -> Solution:
        form, labels = self.passes.groups.family, self.passes.labels
        calibrates = self.is_default and isinstance(form, FieldEffect)
        plain = self.start is None and all(given is None for given in self.options.values())
        if labels is not None and calibrates and plain and n_classes == len(self.named):
            return self._best_variant(labels, progress)
        layout, constraints = structure.build(
            form, n_classes, len(self.named), self.start, **self.options
        )
        start = self.start and layout.join(self.start.weights, self.start.emission.table)
        nested = smaller and smaller.objective.layout.enlarged(
            smaller.summit.evaluation.point, n_classes
        )
        objective = Likelihood(layout, self.passes, self.prior)
        solution = self._climb(objective, constraints, progress, start, nested)
        if labels is None:
            return solution

        def train(passes: Passes) -> list[validation.Trained]:
            top = solution.summit.evaluation.point
            return [validation.trained(replace(objective, passes=passes), constraints, top)]

        progress("Cross-validating", 0.9)
        kept = validation.training_set(labels, self.rng)
        joints = validation.held_out(self.passes, kept, train, self.rng)
        heat = (
            calibration.choose(joints, labels[labels >= 0], 0)[1]
            if calibrates
            else 1.0
        )
        return solution._replace(held_out=calibration.calibrated(joints[0], heat), temperature=heat)

    def _best_variant(self, labels: Integers, progress: Progress) -> Solution:
        progress("Cross-validating", 0.0)
        form = self.passes.groups.family
        assert isinstance(form, FieldEffect)
        choices = Variants(form, len(self.named), np.count_nonzero(labels < 0))
        kept = validation.training_set(labels, self.rng)
        joints = validation.held_out(self.passes, kept, choices.train, self.rng)
        best, heat = calibration.choose(
            joints, labels[labels >= 0], variants.PREFERRED
        )
        objective, start = choices.train(self.passes.take(kept))[best]
        layout = objective.layout
        passes = choices.weighted(self.passes, variants.SHARES[best // 2], layout)
        constraints = Constraints(layout.parameters(), {})
        solution = self._climb(replace(objective, passes=passes), constraints, progress, start)
        held_out = calibration.calibrated(joints[best], heat)
        return solution._replace(
            held_out=held_out, temperature=heat, notes=(variants.described(passes, best, heat),)
        )

    def _climb(
        self,
        objective: Likelihood,
        constraints: Constraints,
        progress: Progress,
        start: Floats | None,
        nested: Floats | None = None,
    ) -> Solution:
        layout = objective.layout
        _require_possible(objective, constraints)
        plan = _plan(objective, constraints)
        stages = Stages(objective, constraints, self.rng, self.max_steps, progress, plan)
        summit = stages.from_anywhere(nested) if start is None else stages.from_start(start)
        top = summit.evaluation
        order = layout.ordering(top.point)
        top = replace(top, point=top.point[order]) if layout.is_large else top.permuted(order)
        return Solution(
            objective, constraints, replace(summit, evaluation=top), stages.met_tied_values
        )


def _plan(objective: Likelihood, constraints: Constraints) -> Plan:
    """The first sample gives every class dozens of groups, and enough rows for every parameter."""
    layout, size = objective.layout, objective.passes.groups.rows.mean()
    first = max(512, 64 * layout.n_states, rows_to_search(constraints.n_free) / size)
    if isinstance(layout.family, FieldEffect):
        first = max(1024, 64 * layout.n_states, 20 * layout.family.n_columns)
    finish = settle if layout.is_large else maximise
    return Plan(finish, int(first), row_cost=layout.family.n_columns, overdispersed=size > 1)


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
