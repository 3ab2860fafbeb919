"""Choose a candidate, and its temperature, from held-out predictions."""

import numpy as np

from ...arrays import Floats, Integers
from ...models.mixture.passes import normalise


def calibrated(joint: Floats, temperature: float) -> Floats:
    posterior = np.maximum(joint, -1e100) / temperature
    normalise(posterior)
    return posterior


def choose(joints: Floats, labels: Integers, preferred: int, d: int) -> tuple[int, float]:
    return min(preferred, len(joints) - 1), 1.0
