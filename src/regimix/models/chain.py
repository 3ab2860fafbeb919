"""The Markov chain alone: its paths, its stationary distribution and that one's derivatives."""

import math

import numpy as np

from ..arrays import Array, Flags, Floats, Integers
from ..kernels.stationary import eliminate, group_inverse
from ..kernels.walk import follow

RARE = 1e-3  # a fitted move that is less likely says little about the shape of the chain


def walk(
    transition: Floats, initial: Floats, bounds: Integers, rng: np.random.Generator
) -> Integers:
    """Draw states. A sequence starts from `initial` at each of `bounds` but the last.

    There may be a matrix for the move out of each row, and an initial law for each sequence.
    """
    r = transition.shape[-1]
    into = np.roll(transition.reshape(-1, r, r), 1, axis=0)
    cumulative = np.concatenate([into, np.ones((len(into), 1, r))], axis=1)
    cumulative[bounds[:-1] if len(into) > 1 else 0, r] = initial
    cumulative.cumsum(axis=2, out=cumulative)
    path = np.empty(bounds[-1], dtype=np.intp)
    follow(cumulative / cumulative[..., -1:], bounds, rng.random(len(path)), path)
    return path


def draw_index(chances: Array, rng: np.random.Generator) -> Integers:
    """An index along the last axis, in proportion to the `chances`."""
    running = chances.cumsum(axis=-1)
    return (running[..., :-1] < rng.random((*chances.shape[:-1], 1)) * running[..., -1:]).sum(-1)


def advance(probabilities: Floats, matrices: Floats) -> Floats:
    """Move each row of `probabilities` on by its own matrix, or all by the only one."""
    if len(matrices) == 1:
        return probabilities @ matrices[0]
    return np.einsum("ni,nij->nj", probabilities, matrices)


def recurrent_states(transition: Array) -> Flags:
    """The states that every state leads to. There are none if the chain has two closed classes."""
    reaches = (transition > 0) | np.eye(len(transition), dtype=bool)
    for _ in range(len(transition).bit_length()):
        reaches = reaches @ reaches
    return reaches.all(axis=0)


def period(transition: Array) -> int:
    """Of the recurrent states: the greatest common divisor of the lengths of their cycles."""
    recurrent = recurrent_states(transition)
    moves = transition[recurrent][:, recurrent] > 0
    walks, lengths = moves, []
    for length in range(1, len(moves) + 1):
        lengths += [length] * bool(walks.trace())
        walks = walks @ moves
    return math.gcd(*lengths) or 1


def memory(transition: Floats) -> float:
    """In rows: how slowly the chain forgets its state. A fixed cycle does not count."""
    moduli = abs(np.linalg.eigvals(transition))
    return 1 / (1 - moduli[moduli < 1 - 1e-9].max(initial=0.0))


def dwell_times(transitions: Floats) -> Floats:
    """For a batch: the mean length of a stay in each state."""
    with np.errstate(divide="ignore"):
        return 1 / (transitions * (1 - np.eye(transitions.shape[-1]))).sum(axis=-1)


def shares(transitions: Floats) -> Floats:
    """For a batch: the stationary distribution, or NaN if there are several."""
    share = irreducible_stationary(np.maximum(transitions, 1e-60))
    unique = [each.all() or recurrent_states(each).any() for each in transitions]
    return np.where(np.c_[unique], share * (share > 1e-40), np.nan)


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
    r = transitions.shape[-1]
    laws = np.empty(transitions.shape[:-1], transitions.dtype)  # complex numbers too
    eliminate(transitions.copy().reshape(-1, r, r), laws.reshape(-1, r))
    return laws


def fundamental(transitions: Floats, stationary: Floats) -> Floats:
    """Z, with which a change dA that keeps the rows' sums moves π by π dA Z."""
    Z, r = np.empty(transitions.shape), transitions.shape[-1]
    laws = stationary.copy().reshape(-1, r)
    group_inverse(transitions.copy().reshape(-1, r, r), laws, Z.reshape(-1, r, r))
    return Z


def slope(stationary: Floats, Z: Floats) -> Floats:
    """(r, r * r): the derivative of π[k] with respect to A[i, j]."""
    return (stationary[:, None] * Z.T[:, None]).reshape(len(Z), -1)
