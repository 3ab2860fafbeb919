"""The Markov chain alone: its stationary distribution, and that distribution's derivatives."""

import numpy as np

from ..arrays import Array, Flags, Floats


def recurrent_states(transition: Array) -> Flags:
    """The states that every state leads to. There are none if the chain has two closed classes."""
    reaches = (transition > 0) | np.eye(len(transition), dtype=bool)
    for _ in range(len(transition).bit_length()):
        reaches = reaches @ reaches
    return reaches.all(axis=0)


def stationary(transition: Floats) -> Floats:
    """The stationary distribution of any chain that has only one."""
    recurrent = recurrent_states(transition)
    if not recurrent.any():
        raise ValueError(
            "The stationary distribution is not unique, because some states never lead to each "
            "other. Give `initial`, and use the exact likelihood rather than blocks."
        )
    distribution = np.zeros(len(transition))
    distribution[recurrent] = irreducible_stationary(transition[recurrent][:, recurrent])
    return distribution


def irreducible_stationary(transitions: Floats) -> Floats:
    """Grassmann, Taksar and Heyman's elimination, on (..., r, r).

    It never subtracts, so it stays accurate for a chain that hardly ever switches.
    """
    A, r = transitions.copy(), transitions.shape[-1]
    for n in range(r - 1, 0, -1):
        A[..., :n, n] /= A[..., n, :n].sum(axis=-1, keepdims=True)
        A[..., :n, :n] += A[..., :n, n, None] * A[..., None, n, :n]
    weights = np.ones(A.shape[:-1])
    for n in range(1, r):
        weights[..., n] = np.vecdot(weights[..., :n], A[..., :n, n])
    return weights / weights.sum(axis=-1, keepdims=True)


def fundamental(transitions: Floats, stationary: Floats) -> Floats:
    """Z, with which a change dA that keeps the rows' sums moves π by π dA Z."""
    identity = np.eye(transitions.shape[-1])
    switches = transitions * (1 - identity)
    leaving = switches.sum(axis=-1, keepdims=True)  # 1 - A[i, i], without the cancellation
    scale = leaving.max(axis=-2, keepdims=True) + (len(identity) == 1)
    inverse = np.linalg.inv(leaving * identity - switches + scale * stationary[..., None, :])
    return inverse - stationary[..., None, :] / scale


def slope(stationary: Floats, Z: Floats) -> Floats:
    """(r, r * r): the derivative of π[k] with respect to A[i, j]."""
    return (stationary[:, None] * Z.T[:, None]).reshape(len(Z), -1)
