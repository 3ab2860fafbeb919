"""What a user should know before trusting a fit, in words."""

import numpy as np

from ..arrays import Flags
from ..constraints import Constraints
from ..estimation.newton import Summit
from ..inference.covariance import Estimate
from ..models import chain
from ..models.points import Layout

_MOST_NAMED = 24
_FAILURES = {
    "step limit": "it ran out of iterations. Raise max_iter, or try fewer states",
    "stalled": "it stalled short of a maximum. Try fewer states, or another seed",
    "collapsed": "a state collapsed onto one value, where the likelihood is unbounded. "
    "Check for outliers, tie the spreads, use fewer states, or choose a family for discrete data",
}


def statuses(estimate: Estimate, constraints: Constraints) -> tuple[str, ...]:
    fixed = np.isnan(estimate.cov.diagonal())
    flags = [estimate.on_boundary, estimate.unidentified, fixed]
    return tuple(np.select(flags, ["boundary", "unidentified", "fixed"], "estimated").tolist())


def on_search(summit: Summit, met_tied_values: bool) -> list[str]:
    if summit.stop != "maximum":
        reason = _FAILURES[summit.stop]
        return [f"The fit did not converge, so it has no standard errors: {reason}."]
    if met_tied_values:
        return [
            "Some starts were discarded because a state collapsed onto one value, where the "
            "likelihood is unbounded. Check the data for an outlier, a stuck reading, coarse "
            "rounding or a code for missing."
        ]
    return []


def on_chain(layout: Layout, estimate: Estimate, converged: bool, single_rows: bool) -> list[str]:
    found = []
    if single_rows:
        found.append(
            "Blocks or sequences of one row show no moves, so the transitions are not identified: "
            "only the emissions and the states' shares are. Check `block` and the sequence ids."
        )
    moves = layout.split(estimate.point)[0] > 1e-3
    if not converged and not chain.recurrent_states(moves).any():
        found.append(
            "Some states hardly ever lead to each other, which leaves the stationary distribution "
            'ill defined. If the fit uses it, try initial="free", without blocks.'
        )
    if layout.is_out_of_order(estimate.point):
        found.append(
            "The states are not in order of their means, because `fixed`, `tied` or `initial` fit "
            "far better this way. Check that they refer to the states you meant."
        )
    return found


def on_parameters(estimate: Estimate, constraints: Constraints) -> list[str]:
    def named(flags: Flags, with_values: bool = False) -> str:
        names = [
            constraints.parameters[n].name + (f" = {estimate.point[n]:g}" if with_values else "")
            for n in np.flatnonzero(flags).tolist()
        ]
        more = len(names) - _MOST_NAMED
        return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")

    found = []
    if estimate.on_boundary.any():
        found.append(
            f"On a boundary, with no standard error: {named(estimate.on_boundary, True)}. "
            "The other standard errors take these values as known."
        )
    if estimate.unidentified.any():
        found.append(
            f"Not identified by the data, with no standard error: {named(estimate.unidentified)}. "
            "A state may be empty, rarely seen, or like another. Try fewer states."
        )
    return found
