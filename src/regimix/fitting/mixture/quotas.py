"""Labels that were gathered class by class say nothing of how common each class is.

A weighted fit takes its classes' weights mostly from the labelled groups. That is best if they were
drawn at random, since a model's faults then cannot bias the weights.
"""

from dataclasses import replace

import numpy as np

from ...arrays import Floats, Integers
from ...models.mixture.groups import normalise
from ...models.mixture.passes import Passes

_STEPS = 30


def allowed_for(passes: Passes, log_density: Floats, n_groups: int) -> Passes:
    """If the labels look gathered so, every one of the data's `n_groups` gets the same say in the
    weights. The weighted `passes` hold all the labelled groups, and a sample of the others."""
    assert passes.labels is not None
    assert passes.credit is not None
    unknown, counts = passes.labels < 0, np.bincount(passes.labelled[1])
    if not unknown.any():
        return passes
    stands_for = (n_groups - counts.sum()) / unknown.sum()
    shares, log_density = counts / counts.sum(), log_density[:, unknown]
    for _ in range(_STEPS):
        normalise(posterior := log_density.copy(), shares)
        shares = (counts + stands_for * posterior.sum(axis=1)) / n_groups
    # A sample of the unlabelled groups adds its own error.
    if _look_random(counts, shares, 1 + (stands_for > 1) * counts.sum() / unknown.sum()):
        return passes
    return replace(passes, say_of_labels=float(passes.credit[unknown][0] / stands_for))


def _look_random(counts: Integers, shares: Floats, inflation: float) -> bool:
    """Not if every class has as many, or Pearson's χ² is past about its 99.9% point. Few labels
    pass, since they give classes too rough to measure the shares with."""
    expected, freedom = counts.sum() * shares, len(counts) - 1
    misfit = ((counts - expected) ** 2 / expected).sum() / inflation
    is_quota = counts.min() == counts.max() >= 5
    is_skewed = counts.mean() >= 10 and misfit > freedom + 3 * np.sqrt(2 * freedom) + 5
    return not (is_quota or is_skewed)
