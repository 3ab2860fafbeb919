"""What a user should know before trusting a fit, in words."""

import numpy as np

from ..estimation.newton import Summit
from ..inference.covariance import Estimate

_MOST_NAMED = 24
_FAILURES = {
    "step limit": "it ran out of iterations. Raise max_iter, or try fewer states",
    "stalled": "it stalled short of a maximum. Try fewer states, or another seed",
    "collapsed": "a state collapsed onto one value, where the likelihood is unbounded. "
    "Check for outliers, tie the spreads, use fewer states, or choose a family for discrete data",
}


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


def on_parameters(estimate: Estimate, count: int) -> list[str]:
    """On the first `count` parameters."""

    def named(status: str, with_values: bool = False) -> str:
        names = [
            estimate.parameters[n].name + (f" = {estimate.point[n]:g}" if with_values else "")
            for n in np.flatnonzero(estimate.status[:count] == status).tolist()
        ]
        more = len(names) - _MOST_NAMED
        return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")

    found = []
    if names := named("boundary", with_values=True):
        found.append(
            f"On a boundary, with no standard error: {names}. "
            "The other standard errors take these values as known."
        )
    if names := named("unidentified"):
        found.append(
            f"Not identified by the data, with no standard error: {names}. "
            "A state may be empty, rarely seen, or like another. Try fewer states."
        )
    return found
