"""Choose a candidate, and the temperature of its posteriors, from held-out predictions.

`joints` are log α q, (candidates, r, groups), and `labels` are those groups' classes.
"""

import numpy as np

from ...arrays import Floats, Integers
from ...models.mixture.groups import normalise

_TEMPERATURES = np.geomspace(0.25, 64, 65)
_MOST_GROUPS = 4000
_MISLABELLED = 1e-3  # so that one wrong label cannot decide the temperature


def calibrated(joint: Floats, temperature: float | Floats) -> Floats:
    posterior = np.maximum(joint, -1e100) / temperature
    normalise(posterior)
    return posterior


def choose(joints: Floats, labels: Integers, preferred: int) -> tuple[int, float]:
    """The `preferred` candidate, unless another's Brier score is a standard error better."""
    labels_per_class = len(labels) / joints.shape[1]
    fair = np.flatnonzero(np.isfinite(joints[0, labels, np.arange(len(labels))]))
    fair = fair[:: len(fair) // _MOST_GROUPS + 1]  # those whose class was left with a label
    joints, truth = joints[..., fair], np.eye(joints.shape[1])[:, labels[fair]]
    temperatures = [_temperature(joint, truth, labels_per_class) for joint in joints]
    best = min(preferred, len(joints) - 1)
    if len(fair) > 1:
        posteriors = calibrated(joints, np.array(temperatures)[:, None, None])
        loss = ((posteriors - truth) ** 2).sum(axis=1)
        excess = loss - loss[best]
        bound = excess.mean(axis=1) + excess.std(axis=1, ddof=1) / np.sqrt(len(fair))
        best = int(bound.argmin()) if bound.min() < 0 else best
    return best, temperatures[best]


def _temperature(joint: Floats, truth: Floats, labels_per_class: float) -> float:
    """The likeliest, under a log-normal prior that decides when few labels can be held out.

    Its centre allows a factor of 2 for the model's faults, and 1 + 1 / n for the error in a mean
    of n groups.
    """
    right = (calibrated(joint, _TEMPERATURES[:, None, None]) * truth).sum(axis=1)
    prior = -2 * np.log(_TEMPERATURES / (2 * (1 + 1 / labels_per_class))) ** 2
    return float(_TEMPERATURES[(np.log(right + _MISLABELLED).sum(axis=1) + prior).argmax()])
