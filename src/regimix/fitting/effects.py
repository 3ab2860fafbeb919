"""How a fit's parameters vary with one covariate, with pointwise intervals."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..covariates import Covariates, Design
from ..covariates.coefficients import predictors
from ..covariates.design import Variable
from ..covariates.table import column_of
from ..data import suggestion
from ..families import parts
from ..families.regression import Regression
from ..inference import intervals
from ..inference.quantities import Quantities
from ..models import HMM, chain
from ..models.logits import LogitHMM
from ..parameters import Parameter
from .result import Fit

_GRID = 61


def variables_of(fit: Fit) -> dict[str, Variable]:
    designs = (first.design for first, _ in predictors(fit.model.parameters()))
    return {name: known for design in designs for name, known in design.variables.items()}


def effects(
    fit: Fit, covariate: str | None, values: Any, at: Mapping[str, Any] | None, level: float
) -> pd.DataFrame:
    variables = variables_of(fit)
    if not variables:
        raise ValueError('This fit has no covariates. Fit it with formulas={"transition": "~ x"}.')
    covariate = next(iter(variables)) if covariate is None else covariate
    for name in {covariate, *(at or {})} - variables.keys():
        raise ValueError(f'The fit has no covariate "{name}". {suggestion(name, [*variables])}')
    if values is None:
        known = variables[covariate]
        values = (
            known.values
            if known.has_levels
            else np.linspace(known.values[0], known.values[-1], _GRID)
        )
    held = {name: known.typical for name, known in variables.items()} | dict(at or {})
    frame = pd.DataFrame(held | {covariate: pd.Series(values).to_numpy()})
    if frame.empty or frame.isna().any(axis=None):
        raise ValueError(
            f'Give "{covariate}" some values, and leave none missing there or in `at`.'
        )
    rows = Covariates({name: column_of(frame[name], name) for name in frame})
    designs = {
        first.design.formula: first.design for first, _ in predictors(fit.model.parameters())
    }
    curves = _Curves(fit.model, covariate, {f: rows.matrix(d) for f, d in designs.items()})

    own = slice(fit._uncertainty.n_own, None)
    shown = [parameter for parameter in curves.parameters for _ in range(len(frame))]
    with np.errstate(all="ignore"):
        found = Quantities.derived(fit._estimate, shown, lambda points: curves(points[:, own]))
        lower, upper = intervals.wald(found, level).ends
    names = [parameter.name for parameter in curves.parameters]
    index = pd.MultiIndex.from_product([names, frame[covariate]], names=["parameter", covariate])
    return pd.DataFrame(
        {"estimate": found.estimate, "se": found.se, "lower": lower, "upper": upper}, index
    )


class _Curves:
    """From a batch of points to what depends on a covariate, at each row of some terms."""

    def __init__(self, model: Any, covariate: str, terms: dict[str, Floats]) -> None:
        self.model, self.terms, states = model, terms, range(model.emission.n_states)
        self.split = (model.layout if isinstance(model, HMM) else model._layout).split
        self.parameters: list[Parameter] = []
        self.driving: Design | None = None
        if isinstance(model, LogitHMM) and covariate in model.driving.variables:
            self.driving = model.driving
            self.parameters += [
                Parameter("transition", "unit", i, (str(j),)) for i in states for j in states
            ]
            self.parameters += [Parameter("stationary", "unit", j) for j in states]
        self.emitted = []  # each varying parameter's part, and its place in that part's base
        for column, part, kinds in parts.kinds(model.emission):
            for m, entry in enumerate(part.base.entries if isinstance(part, Regression) else ()):
                if entry.kind in part.formulas and covariate in part.formulas[entry.kind].variables:
                    self.emitted.append((column, m))
                    self.parameters += [
                        replace(entry, kind=kinds[entry.kind], state=j) for j in states
                    ]

    def __call__(self, points: Floats) -> Floats:
        split, curves = self.split(points), []
        if self.driving:
            drivers = self.terms[self.driving.formula]
            matrices = self.model.moves.matrices(split[0], drivers)
            shares = chain.shares(matrices.reshape(-1, *matrices.shape[2:]))
            curves += [x.reshape(*matrices.shape[:2], -1) for x in (matrices, shares)]
        stacked = dict(parts.innermost(self.model.emission.with_table(np.concatenate(split[1]))))
        for column, m in self.emitted:
            tables = stacked[column].row_tables({f: x.T for f, x in self.terms.items()})
            curves.append(tables[..., m].reshape(len(tables), len(points), -1).swapaxes(0, 1))
        return np.concatenate(curves, axis=-1).mT.reshape(len(points), -1)
