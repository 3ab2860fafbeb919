"""The paper's condition (vii): every group's information J_j keeps away from singular."""

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...constraints import Constraints
from ...estimation.quadratic import FLAT, Quadratic
from ...models.mixture import information
from ...models.mixture.likelihood import Likelihood
from ...models.mixture.passes import Passes
from ...objective import Evaluation

SINGULAR = FLAT
_N_SIZES = 6


def least_information(
    objective: Likelihood, constraints: Constraints, point: Floats, rng: np.random.Generator
) -> pd.Series:
    """For some of the groups' sizes, from the smallest to the largest: the least eigenvalue of
    J_j, where the information with the class known is the identity."""
    passes = Passes(objective.passes.groups, objective.passes.engine)
    sizes, first = np.unique(passes.groups.rows, return_index=True)
    wanted = np.geomspace(sizes[0], sizes[-1], _N_SIZES).round()
    chosen, least = np.unique(sizes.searchsorted(wanted)), []
    for position in first[chosen]:
        one = np.array([position])
        held, hidden = information.expected(passes, objective.layout, point, one, rng)
        informed = (held.diagonal() > 0).astype(float)
        here = Evaluation(point, 0.0, np.zeros_like(point), informed, held + hidden, hidden)
        least.append(max(Quadratic(here, constraints).sharpness, 0.0))
    return pd.Series(least, pd.Index(sizes[chosen].astype(int), name="rows"), name="eigenvalue")


def verdict(least: pd.Series) -> str:
    if least.min() > SINGULAR:
        return (
            f"Condition (vii) holds: the least eigenvalue of a group's standardised information is "
            f"{least.min():.2g}, for {least.idxmin()} row(s)."
        )
    return (
        f"Condition (vii) fails: groups of {least.idxmin()} row(s) cannot identify the model by "
        "themselves, so the standard errors rest on the others."
    )
