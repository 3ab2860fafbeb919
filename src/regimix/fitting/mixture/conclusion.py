"""From a mixture's maximum to its `MixtureFit`."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Flags, Floats
from ...data import SIZES
from ...engines import Threads
from ...estimation.newton import maximise
from ...families.field_effect import FieldEffect
from ...inference.covariance import Spread
from ...models.mixture import Mixture, information
from ...models.mixture.data import Grouped
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.passes import Passes, Visit
from ...models.mixture.stored_data import StoredData
from ...objective import Evaluation, Variability
from .. import formulas, verdicts
from ..conclusion import conclude
from . import conditions, structure
from .labels import class_names
from .observed import Observed
from .problem import Problem, Solution
from .result import MixtureFit

_FEWEST_DF = 0.5  # a class that rests on one group cannot show how groups vary


def conclusion(
    problem: Problem, solution: Solution, data: Grouped, observed: Observed, cov_type: str | None
) -> MixtureFit:
    passes, groups = problem.passes, observed.everyone
    n_params, is_likelihood = solution.constraints.n_free, solution.objective.passes.credit is None
    cov_type = cov_type or (
        "sandwich" if passes.groups.rows.max() > 1 or not is_likelihood else "observed"
    )
    if solution.objective.layout.is_large:
        solution = _on_means_alone(solution, problem.max_steps)
    # Refits read stored rows on the pool of threads, so they cannot wait in that pool themselves.
    engine = Threads(1) if isinstance(data, StoredData) else data.engine
    fields = _inference(problem, solution, cov_type, is_likelihood, engine)
    model = fields["model"]
    if isinstance(model.emission, FieldEffect) and groups:  # whose form may have been chosen since
        groups, passes = groups.seen_by(model.emission), passes.seen_by(model.emission)
    loglik, doubt, counts = _tally(passes, model)
    known = held_out = None
    if solution.held_out is not None:
        known = observed.labelled.to_numpy(), passes.labelled[1]
        held_out = pd.DataFrame(solution.held_out.T, observed.labelled.index, model.class_index)
    sizes = data.preview[0].sizes if data.preview else {}
    fields.update(loglik=loglik, n_params=n_params)
    return MixtureFit(
        **fields,
        n=round(counts[:, 1].sum()),
        columns=data.names,
        is_likelihood=is_likelihood,
        data=data,
        n_groups=len(passes),
        group_column=data.ids.name if data.has_groups else None,
        sizes={
            name: None if x.strides[0] else x[0].item()
            for name, x in sizes.items()
            if name in SIZES
        },
        shares=pd.DataFrame(
            counts / counts.sum(axis=0), model.class_index, ["of_groups", "of_rows"]
        ),
        doubt=doubt,
        cross_validated=held_out,
        _groups=groups,
        _known=known,
    )


def _on_means_alone(solution: Solution, max_steps: int) -> Solution:
    """Check a large model's maximum, and find its information, in the weights and means."""
    objective, constraints, summit = solution[:3]
    layout, constraints, point = structure.means_alone(
        objective.layout, constraints, summit.evaluation.point
    )
    objective = replace(objective, layout=layout)
    checked = maximise(objective, constraints, point, max_steps)
    note = (
        "With so many parameters, only the weights and means have standard errors. "
        "The covariances are in `fit.model.emission`."
    )
    summit = checked if summit.stop == "maximum" else replace(checked, stop=summit.stop)
    return Solution(objective, constraints, summit, *solution[3:-1], (*solution.notes, note))


def _inference(
    problem: Problem, solution: Solution, cov_type: str, is_likelihood: bool, engine: Threads
) -> dict[str, Any]:
    objective, constraints, summit = solution[:3]
    layout, converged = formulas.uncentred(objective.layout), summit.stop == "maximum"
    names = class_names(problem.named, layout.n_states)
    if problem.start and set(problem.named) <= set(problem.start.names):
        names = list(problem.start.names)

    def model_at(point: Floats) -> Mixture:
        weights, table = layout.split(point)
        return Mixture(layout.family.with_table(table), weights, names, solution.temperature)

    spread, lonely = None, np.zeros(layout.size, dtype=bool)
    if cov_type == "sandwich" and converged:
        spread, lonely = _sandwich(objective, summit.evaluation)
    loose, runaway = formulas.loose_coefficients(objective.layout, summit)
    how: dict[str, Any] = {"spread": spread, "unseen": lonely | loose, "has_profile": is_likelihood}
    fields = conclude(
        objective, constraints, summit, model_at, cov_type, problem.rng, engine, **how
    )
    estimate, notes = fields["_uncertainty"].estimate, [*problem.notes, *solution.notes]
    found = verdicts.on_search(summit, solution.met_tied_values)
    if converged:
        others = replace(estimate, status=np.where(lonely, "estimated", estimate.status))
        found += verdicts.on_parameters(others, layout.size) + runaway
    found = [re.sub(r"(?<= )state(s?)\b", _as_class, sentence) for sentence in found]
    alone = fields["model"].class_index[lonely[layout.cells[:, 0]]]
    if len(alone):
        listed = ", ".join(f'"{name}"' for name in alone)
        found.append(
            f"Class {listed}: one group alone cannot show how groups vary, so it has no standard "
            'errors. If the rows of a group are independent, use cov_type="observed".'
        )
    if cov_type == "expected" and converged:
        least = conditions.least_information(
            objective, constraints, summit.evaluation.point, problem.rng
        )
        (notes if least.min() > conditions.SINGULAR else found).append(conditions.verdict(least))
    return fields | {"warnings": found, "notes": formulas.notes_on(fields["model"]) + notes}


def _as_class(state: re.Match[str]) -> str:
    return "classes" if state[1] else "class"


def _sandwich(objective: Likelihood, top: Evaluation) -> tuple[Spread, Flags]:
    """Also gives the parameters that rest on one group, unless the model knows how groups vary."""
    meat, df = information.meat(objective.passes, objective.layout, top.point)
    lonely = df < _FEWEST_DF
    family, shown = objective.layout.family, df[objective.layout.cells[:, 0]]
    # Only the other classes can show that: through a shared matrix, or a weighted fit's prior.
    borrows = isinstance(family, FieldEffect) and (
        family.between.ndim == 2 or objective.passes.credit is not None
    )
    if borrows and shown.max() >= _FEWEST_DF:
        meat[np.ix_(lonely, lonely)] += top.complete[np.ix_(lonely, lonely)]
        df, lonely = np.where(lonely, shown.sum(), df), np.zeros_like(lonely)
    return lambda axes: Variability(axes.T @ meat @ axes, df=df.clip(_FEWEST_DF)), lonely


def _tally(passes: Passes, model: Mixture) -> tuple[float, float, Floats]:
    """The plain log-likelihood, a fit's `doubt`, and each class's expected groups and rows."""

    def finish(visit: Visit) -> list[Any]:
        w, rows = visit.posterior[0], visit.rows
        return [visit.loglik.sum(), -np.log(w.max(axis=0)).sum(), np.c_[w.sum(axis=1), w @ rows]]

    loglik, doubt, counts = passes.total(model.weights[None], model.emission.table[None], finish)
    return float(loglik + passes.constant), float(doubt), counts
