"""Where a fitted chain breaks the conditions of Rydén's theorems, in words."""

import math
from itertools import combinations

import numpy as np

from ..inference.covariance import Estimate
from ..models import HMM, chain
from ..models.points import Layout


def on_chain(layout: Layout, model: HMM, converged: bool, single_rows: bool) -> list[str]:
    found = []
    if single_rows:
        found.append(
            "Blocks or sequences of one row show no moves, so the transitions are not identified: "
            "only the emissions and the states' shares are (Lindgren's estimator). Check `block` "
            "and the sequence ids."
        )
    if not converged and not chain.recurrent_states(model.transition > chain.RARE).any():
        found.append(
            "Some states hardly ever lead to each other, which leaves the stationary distribution "
            'ill defined (condition C1). If the fit uses it, try initial="free", without blocks.'
        )
    if layout.is_out_of_order(model.point):
        found.append(
            "The states are not in order of their means, because `fixed`, `tied` or `initial` fit "
            "far better this way. Check that they refer to the states you meant."
        )
    return found


def on_split(model: HMM, estimate: Estimate, block: int) -> list[str]:
    found, r = [], model.n_states
    if not chain.recurrent_states(model.transition).all():
        found.append(
            "The fitted chain never returns to some state (condition C1), so its blocks do not "
            'start from a stationary law. Fit the exact likelihood, with initial="free".'
        )
    period = chain.period(model.transition > chain.RARE)
    if math.gcd(block, period) > 1:
        found.append(
            f"The chain has period {period}, which shares a factor with the block length. Blocks "
            "then begin in the same phases, and the estimates are biased. "
            f"Use block={(block // period + 1) * period + 1}, or no blocks."
        )
    if pair := _alike(model, estimate):
        short = f" Blocks under {2 * r} rows may not even fix the series' law." * (block < 2 * r)
        found.append(
            f"The emissions of states {pair[0]} and {pair[1]} cannot be told apart, and if they "
            f"are equal the moves between them are not identified (condition C4).{short} "
            "Try fewer states."
        )
    if "unidentified" in estimate.status:
        found.append(
            "The matrix A of Theorem 4 is singular: some change in the parameters leaves the "
            "blocks' law as it is."
        )
    if "boundary" in estimate.status:
        found.append(
            "Theorem 4 holds only inside the parameters' range (condition C7), so the "
            "intervals on a boundary are one-sided."
        )
    return found


def _alike(model: HMM, estimate: Estimate) -> tuple[int, int] | None:
    """Two states whose emission parameters all lie within a standard error of each other."""
    cells = model.layout.split(np.arange(len(estimate.point))[-len(model.point) :])[1]
    cov, values = np.nan_to_num(estimate.cov), estimate.point
    for (i, a), (j, b) in combinations(enumerate(cells), 2):
        se = np.sqrt(abs(cov[a, a] + cov[b, b] - 2 * cov[a, b]))
        if (abs(values[a] - values[b]) <= se + 1e-9 * abs(values[a])).all():
            return i, j
    return None
