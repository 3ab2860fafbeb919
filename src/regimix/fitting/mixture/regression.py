"""What formulas add to `fit_mixture`."""

from dataclasses import replace
from typing import Any

from ...covariates import Covariates
from ...covariates.syntax import parsed
from ...families import Family
from ...families.parts import designs_of
from ...models import terms
from ...models.mixture import Mixture
from ...models.mixture.data import Grouped
from ..plan import Plan, require_same, require_used, roughly_fitted


def read(
    form: Family, start: Mixture | None, formulas: Any, frame: Any, whole: Grouped
) -> tuple[Grouped, Family, Mixture | None]:
    """The picked data with its terms, the family with its formulas, and the start to match."""
    if designs_of(form):
        require_same(formulas, form, None)
        return whole.for_family(form, frame), form, start
    require_used(frame, formulas)
    data = whole.picked(form)
    if formulas is None or not (plan := Plan.of(formulas, form, has_moves=False)).texts:
        return data, form, start
    whole = whole.for_formulas()
    data = whole.picked(form)
    if lagged := [one for text in plan.texts for one in parsed(text).inputs if one.lag]:
        raise ValueError(f"A mixture's rows have no order, so make {lagged[0]} a column first.")
    covariates = Covariates.read(frame, plan.texts, [*whole.columns, *data.columns])
    designs, matrices = plan.learnt(covariates, data.columns)
    form = plan.family(form, designs)
    data = replace(
        data, columns=terms.with_sizes(data.columns, covariates, designs_of(form), matrices)[0]
    )
    if start is None:
        return data, roughly_fitted(form, form.encode(data.columns)), None
    return data, form, Mixture(form, start.weights, start.names)
