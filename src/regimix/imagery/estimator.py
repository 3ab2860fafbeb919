"""Class areas from a map and a random sample of fields whose true class is known.

Field j has area a_j, and d_j is its true class indicator less the map's prediction of that. With
weights w = N_h / n_h in stratum h, the estimate is the map's area plus A R, where A is the total
area and R = sum(w a d) / sum(w a). The map only lessens the variance: it need not be right.
"""

import numpy as np
from scipy.special import stdtrit

from ..arrays import Floats, Integers


def estimate_areas(
    area: Floats,
    predicted: Floats,
    sampled: Integers,
    truth: Floats,
    stratum: Integers,
    sizes: Floats,
    level: float,
) -> Floats:
    """Rows of estimates, standard errors, and lower and upper limits, with a column per class.

    `area` (fields,) and `predicted` (fields, classes) cover the population. `sampled` holds the
    positions of the sample's fields, `truth` (sample, classes) their indicators, and `stratum`
    their strata, which have `sizes` fields each. A prediction must not use its own field's truth.
    """
    counts = np.bincount(stratum)
    weight, a = (sizes / counts)[stratum], area[sampled]
    error = truth - predicted[sampled]
    ratio = (weight * a) @ error / (weight @ a)
    estimate = area @ predicted + area.sum() * ratio

    residual = a[:, None] * (error - ratio) * area.sum() / (weight @ a)
    members = stratum == np.arange(len(sizes))[:, None]
    centred = residual - (members @ residual / counts[:, None])[stratum]
    unseen = 1 - counts / sizes
    variance = (sizes**2 / counts * unseen / (counts - 1).clip(1)) @ (members @ centred**2)
    third = ((sizes / counts) ** 3 * unseen * (2 * unseen - 1)) @ (members @ centred**3)
    if len(unvisited := np.delete(area, sampled)):
        # A sample often holds no error in some class, though the map does. So allow for one more
        # wrong field, of the size that a random hectare lies in.
        typical = np.average(unvisited, weights=unvisited)
        variance += typical**2 * np.average((sizes / counts) ** 2 * unseen, weights=sizes - counts)

    se, t = np.sqrt(variance), stdtrit(max(len(sampled) - len(sizes), 1), (1 + level) / 2)
    # A few large errors skew the estimate. The limit on their side moves out by the first
    # Cornish-Fisher term of a studentised total.
    skew = third / np.where(variance > 0, variance, 1) * (2 * t**2 + 1) / 6
    lower, upper = estimate - t * se + skew.clip(max=0), estimate + t * se + skew.clip(min=0)
    seen = a @ truth  # what was seen is certain, which bounds every class
    bounded = np.clip([estimate, lower, upper], seen, seen + unvisited.sum())
    return np.insert(bounded, 1, se, axis=0)
