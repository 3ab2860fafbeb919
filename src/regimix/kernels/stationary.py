"""The stationary laws of a batch of chains, for which NumPy's calls cost more than the sums."""

from ..arrays import Floats
from .compiler import kernel


@kernel
def eliminate(chains: Floats, laws: Floats) -> None:
    """Grassmann, Taksar and Heyman's elimination. It uses up `chains` (models, r, r)."""
    n_models, r = laws.shape
    for m in range(n_models):
        for n in range(r - 1, 0, -1):
            leaving = chains[m, n, 0]
            for j in range(1, n):
                leaving += chains[m, n, j]
            for i in range(n):
                chains[m, i, n] /= leaving
                for j in range(n):
                    chains[m, i, j] += chains[m, i, n] * chains[m, n, j]
        laws[m, 0] = total = 1.0
        for n in range(1, r):
            laws[m, n] = 0.0
            for i in range(n):
                laws[m, n] += laws[m, i] * chains[m, i, n]
            total += laws[m, n]
        for n in range(r):
            laws[m, n] /= total


@kernel
def group_inverse(chains: Floats, laws: Floats, out: Floats) -> None:
    """The group inverse of I - A, by the same elimination. It too uses up `chains`.

    Column k solves (I - A) x = e_k - π[k], up to a constant that makes π x = 0. The commonest
    state is eliminated last, so that no rounding is divided by a tiny probability.
    """
    n_models, r = laws.shape
    for m in range(n_models):
        last = 0
        for i in range(r):
            last = i if laws[m, i] > laws[m, last] else last
            for k in range(r):
                out[m, i, k] = (i == k) - laws[m, k]
        for n in range(r):
            if n == last:
                continue
            chains[m, n, n] = leaving = 0.0
            for j in range(r):
                leaving += chains[m, n, j]
            for j in range(r):
                chains[m, n, j] /= leaving
                out[m, n, j] /= leaving
            for i in range(r):
                into, chains[m, i, n] = chains[m, i, n], 0.0
                for j in range(r):
                    chains[m, i, j] += into * chains[m, n, j]
                    out[m, i, j] += into * out[m, n, j]
        for k in range(r):
            out[m, last, k] = mean = 0.0
            for i in range(r):
                mean += laws[m, i] * out[m, i, k]
            for i in range(r):
                out[m, i, k] -= mean
