"""From a mixture's maximum to its `MixtureFit`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...estimation.newton import maximise
from ...families.field_effect import FieldEffect
from ...models.mixture import Mixture, information
from ...models.mixture.data import Grouped
from ...models.mixture.groups import Groups
from ...models.mixture.passes import Passes, Visit
from ...objective import Variability
from ..conclusion import conclude
from . import structure
from .labels import class_names
from .problem import Problem, Solution
from .result import MixtureFit

_FEWEST_DF = 0.5  # a class that rests on one group cannot show how groups vary


def conclusion(
    problem: Problem,
    solution: Solution,
    data: Grouped,
    groups: Groups,
    cov_type: str | None,
    notes: list[str],
) -> MixtureFit:
    """`groups` are all of the data's, empty ones too."""
    objective, constraints, summit = solution[:3]
    layout, n_params, notes = objective.layout, constraints.n_free, [*notes, *solution.notes]
    if layout.is_large:
        layout, constraints, point = structure.means_alone(
            layout, constraints, summit.evaluation.point
        )
        objective = replace(objective, layout=layout)
        checked = maximise(objective, constraints, point, problem.max_steps)
        summit = checked if summit.stop == "maximum" else replace(checked, stop=summit.stop)
        notes.append(
            "With so many parameters, only the weights and means have standard errors. "
            "The covariances are in `fit.model.emission`."
        )
    is_likelihood = objective.passes.credit is None
    if not is_likelihood and cov_type not in (None, "sandwich"):
        raise ValueError('The default labelled fit is weighted, so it needs cov_type="sandwich".')
    cov_type = cov_type or ("sandwich" if groups.rows.max() > 1 else "observed")
    names = class_names(problem.named, layout.n_states)

    def model_at(point: Floats) -> Mixture:
        weights, table = layout.split(point)
        return Mixture(layout.family.with_table(table), weights, names, solution.temperature)

    spread, lonely, found = None, np.zeros(layout.size, dtype=bool), []
    if cov_type == "sandwich" and summit.stop == "maximum":
        meat, df = information.meat(objective.passes, layout, summit.evaluation.point)
        lonely, df = df < _FEWEST_DF, np.maximum(df, _FEWEST_DF)

        def spread(axes: Floats) -> Variability:
            return Variability(axes.T @ meat @ axes, df=df)

    fields = conclude(
        objective,
        constraints,
        summit,
        model_at,
        cov_type,
        problem.rng,
        data.engine,
        met_tied_values=solution.met_tied_values,
        spread=spread,
        unseen=lonely,
        has_profile=is_likelihood,
    )
    model = fields["model"]
    groups = (
        replace(groups, family=model.emission)
        if isinstance(model.emission, FieldEffect)
        else groups
    )
    observed = groups.rows > 0
    passes = Passes(
        groups if observed.all() else groups.take(np.flatnonzero(observed)),
        data.engine,
        problem.passes.labels,
    )
    loglik, classified, counts = _tally(passes, model)
    fields |= {"loglik": loglik, "n_params": n_params, "warnings": found + fields["warnings"]}
    known = held_out = None
    if passes.labels is not None and solution.held_out is not None:
        known = np.full(len(groups), -1)
        known[observed] = passes.labels
        held_out = pd.DataFrame(solution.held_out.T, data.ids[known >= 0], model.class_index)
    shares = pd.DataFrame(
        (counts / counts.sum(axis=0)), model.class_index, ["of_groups", "of_rows"]
    )
    return MixtureFit(
        **fields,
        n=int(groups.rows.sum()),
        columns=data.names,
        notes=notes,
        is_likelihood=is_likelihood,
        data=data,
        n_groups=len(passes.groups),
        shares=shares,
        doubt=loglik - classified,
        _known=known,
        cross_validated=held_out,
        _groups=groups,
    )


def _tally(passes: Passes, model: Mixture) -> tuple[float, float, Floats]:
    """The plain log-likelihood, the same with each group's likeliest class, and (r, 2): each
    class's expected groups and rows."""

    def finish(visit: Visit) -> list[Any]:
        w, rows = visit.posterior[0], passes.groups.rows[visit.positions]
        return [visit.loglik.sum(), np.log(w.max(axis=0)).sum(), np.c_[w.sum(axis=1), w @ rows]]

    loglik, certainty, counts = passes.total(
        model.weights[None], model.emission.table[None], finish
    )
    loglik += passes.groups.constants.sum()
    return float(loglik), float(loglik + certainty), counts
