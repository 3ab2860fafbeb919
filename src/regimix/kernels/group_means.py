"""A mixture's passes over the means of groups, which lie along the lanes.

For state s, `axes[s]` (d, d + 1) takes a group's mean, with a 1 appended, to coordinates z. They
are independent, with variances `ratio[s] + 1 / N` in a group of N rows; u is z over its variance.
Without a field effect, `ratio` has no columns and the axes are lower triangular.
Leaving out the lane axis, `means` is (steps, d) and `sizes` is (steps,).
"""

from typing import Any

import numpy as np

from ..arrays import Floats
from .compiler import kernel, shared
from .lanes import every_lane, from_log, lanes
from .vector_math import LANES

BLOCK = 8  # steps whose products are summed in registers
LEAST_POSTERIOR = 1e-130  # any less is raised to half of it, as it would slow the arithmetic down


@shared
def _coordinate(axis: Floats, width: int, means: Floats, t: int) -> Any:
    z = every_lane(axis[-1])
    for c in range(width):
        z += axis[c] * lanes(means)[t, c]
    return z


@kernel
def densities(
    axes: Floats,
    ratio: Floats,
    means: Floats,
    sizes: Floats,
    df: float,  # 0 for the normal law
    log_peak: Floats,  # (states,)
    q: Floats,  # (states, steps)
    log_density: Floats,  # (states, steps)
) -> None:
    """Store z'u in `q`, and the log density of each mean."""
    d, has_effect = axes.shape[1], ratio.shape[1] > 0
    for s in range(len(axes)):
        for t in range(len(means)):
            n, total, logs = lanes(sizes)[t], every_lane(0.0), every_lane(0.0)
            if has_effect:
                product = every_lane(1.0)
                for a in range(d):
                    z, inflation = _coordinate(axes[s, a], d, means, t), 1.0 + ratio[s, a] * n
                    total += z * z / inflation
                    product *= inflation
                    if a % 8 == 7 or a == d - 1:  # before it overflows
                        product, logs = every_lane(1.0), logs + np.log(product)
            else:
                for a in range(d):
                    z = _coordinate(axes[s, a], a + 1, means, t)
                    total += z * z
            lanes(q)[s, t] = total = total * n
            if df:
                total = (df + d) * np.log(1.0 + total / df)
            lanes(log_density)[s, t] = log_peak[s] - 0.5 * (total + logs)


@kernel
def posteriors(log_weights: Floats, joint: Floats, loglik: Floats) -> None:
    """Turn log densities (models, r, steps) into posteriors, and store the logs of their sums."""
    for m in range(len(joint)):
        for t in range(joint.shape[2]):
            top, total = every_lane(-np.inf), every_lane(0.0)
            for j in range(joint.shape[1]):
                top = np.maximum(lanes(joint)[m, j, t] + log_weights[m, j], top)
            for j in range(joint.shape[1]):
                gap = lanes(joint)[m, j, t] + log_weights[m, j] - top
                weight = np.maximum(from_log(gap, "linear"), LEAST_POSTERIOR / 2)
                lanes(joint)[m, j, t] = weight
                total += np.where(gap == gap, weight, np.nan)
            scale = 1.0 / total
            for j in range(joint.shape[1]):
                lanes(joint)[m, j, t] *= scale
            lanes(loglik)[m, t] = top + np.where(top > -np.inf, np.log(total) + 0.0 * total, 0.0)


@kernel
def pulls(
    axes: Floats,
    ratio: Floats,
    means: Floats,
    sizes: Floats,
    weights: Floats,  # (states, steps): w
    robust: Floats,  # (states, steps): w τ
    work: Floats,  # (3, d, BLOCK)
    sums: Floats,  # (kinds, d, d + 1): room for one state's `out`, in lanes
    out: Floats,  # (states, kinds, d, d + 1), with no lanes
) -> None:
    """Sum the lower triangle of w (τuu' - 1 / variance) / N, and w τ u in the last column. A second
    kind, if there is one, is that triangle without the division by N."""
    d, kinds = axes.shape[1], len(sums)
    u, pulled, total = lanes(work[0]), lanes(work[1:]), lanes(sums)
    for s in range(len(axes)):
        sums[:] = 0.0
        for first in range(0, len(means), BLOCK):
            count = min(BLOCK, len(means) - first)
            for a in range(d):
                slope = by_row = by_group = every_lane(0.0)
                for i in range(count):
                    t = first + i
                    n, weight = lanes(sizes)[t], lanes(weights)[s, t]
                    z = _coordinate(axes[s, a], d if kinds > 1 else a + 1, means, t)
                    if kinds > 1:
                        damping = 1.0 / (1.0 + ratio[s, a] * n)
                        z, weight = z * damping, weight * damping
                        by_group += weight * n
                        pulled[1, a, i] = lanes(robust)[s, t] * z * n
                    u[a, i], pulled[0, a, i] = z * n, lanes(robust)[s, t] * z
                    slope += pulled[0, a, i] * n
                    by_row += weight
                total[0, a, d] += slope
                total[0, a, a] -= by_row
                total[kinds - 1, a, a] -= by_group
            for kind in range(kinds):
                for a in range(d):
                    for b in range(a + 1):
                        running = total[kind, a, b]
                        for i in range(count):
                            running += pulled[kind, a, i] * u[b, i]
                        total[kind, a, b] = running
        for kind in range(kinds):
            for a in range(d):
                for b in range(d + 1):
                    added = 0.0
                    for lane in range(LANES * (b <= a or b == d)):
                        added += sums[kind, a, b, lane]
                    out[s, kind, a, b] = added
