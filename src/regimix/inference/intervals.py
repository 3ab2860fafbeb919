"""Confidence intervals."""

from statistics import NormalDist

import numpy as np

from ..arrays import Array, Floats


def wald(estimate: Floats, se: Floats, supports: Array, level: float) -> tuple[Floats, Floats]:
    """Symmetric on the link scale (logit, log or none), so that they stay in range."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    reach = np.array([[-1.0], [1.0]]) * NormalDist().inv_cdf((1 + level) / 2) * se
    with np.errstate(all="ignore"):  # each formula is also worked out where it does not apply
        odds_against = (1 - estimate) / estimate * np.exp(-reach / (estimate * (1 - estimate)))
        lower, upper = np.select(
            [supports == "real", supports == "probability"],
            [estimate + reach, 1 / (1 + odds_against)],
            estimate * np.exp(reach / estimate),
        )
    return lower, upper
