"""Complete stand-ins for groups with gaps, to search and cross-validate on.

Each pattern of gaps costs its own matrix factorisation in every step, and clouds leave hundreds.
The fit is always finished on the groups as they are.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from ...arrays import Flags, Floats
from ...constraints import Constraints
from ...estimation.em import climb
from ...families.field_effect import FieldEffect
from ...models.mixture.layout import Layout
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.normal import NormalGroups
from ...models.mixture.passes import Passes
from ...models.mixture.prior import Prior

_FEW_PATTERNS = 6
_STEPS = 8


def filled(passes: Passes, prior: Prior | None) -> Passes:
    """With each gap's expectation under one class, if there are many patterns of them."""
    groups = passes.groups
    if not isinstance(groups, NormalGroups):
        return passes
    if len({chunk.tiles.seen.tobytes() for _, chunk in groups.chunks}) <= _FEW_PATTERNS:
        return passes
    layout = Layout(groups.family, 1)
    one_class, free = (
        Likelihood(layout, Passes(groups, passes.engine), prior),
        Constraints(layout.parameters(), {}),
    )
    table = layout.split(climb(one_class, free, layout.plain_point()[None], _STEPS).points[0])[1]
    family = groups.family.with_table(table)
    total = family.cov[0]
    within = family.within if isinstance(family, FieldEffect) else total
    mean, scatter = np.nan_to_num(groups.mean - family.mean[0]), copy(groups.scatter)
    for positions, chunk in groups.chunks:
        seen = ~np.isnan(chunk.mean[0])
        mean[positions] = mean[positions] @ _regression(total, seen).T
        if scatter is None:
            continue
        slopes = _regression(within, seen)
        unexplained = (within - slopes @ within @ slopes.T) * chunk.freedom[:, None, None]
        scatter[positions] = slopes @ scatter[positions] @ slopes.T + unexplained
    complete = replace(groups, family=family, mean=mean + family.mean[0], scatter=scatter)
    return replace(passes, groups=complete)


def _regression(cov: Floats, seen: Flags) -> Floats:
    """(d, d): every column's regression on those `seen`."""
    slopes = np.zeros_like(cov)
    slopes[:, seen] = np.linalg.solve(cov[np.ix_(seen, seen)], cov[seen]).T
    return slopes
