"""Long fits, with the search and standard errors.

hmmlearn runs one start, without standard errors, for at most 100 steps. Of three starts it gets the
quickest that reaches the maximum, or else the quickest. To save time that start is picked by a
rehearsal on the first 20,000 rows, and then timed on all of them. A row that gives its steps stops
it there, short of any maximum, so its ratio is a lower bound.
"""

from functools import partial

import numpy as np
import peers
import problems
from harness import Race, row

import regimix as rx


def recovers(model, y, fit, **options):
    """No lower than the truth, and no higher than chance allows."""
    assert fit.converged
    assert 0 <= fit.loglik - model.loglik(y, **options) < 12 + 1.5 * model.point.size


@row("Fit, 10⁶ rows, 2 states", bar=40, n_states=2)
@row("Fit, 10⁶ rows, 4 states", bar=40, n_states=4)
@row("Fit, 10⁶ rows, 8 states", bar=40, n_states=8)
def one_sequence(rng, folder, n_states):
    model = problems.ordinary(rng, n_states)
    y, _ = model.simulate(10**6, rng)
    peer = peers.hmmlearn_best_start(model, y)
    return Race(
        partial(rx.fit_hmm, y, "normal", n_states), {"hmmlearn": peer}, partial(recovers, model, y)
    )


@row("Fit, 100,000 sequences of 10, 3 states (hmmlearn: 2 steps)", bar=5)
def many_sequences(rng, folder):
    model = problems.ordinary(rng, 3)
    y, ids = model.simulate(10**6, rng)[0], np.arange(10**6) // 10
    peer = peers.hmmlearn_start("normal", 3, 0, n_iter=2)
    return Race(
        partial(rx.fit_hmm, y, "normal", 3, sequences=ids),
        {"hmmlearn": partial(peer.fit, y[:, None], np.bincount(ids))},
        partial(recovers, model, y, sequences=ids),
    )


@row("Fit, 10⁷ rows (80 MB), 3 states (hmmlearn: 1 step)", family="normal", missing=0)
@row("The same with a tenth missing", family="normal", missing=0.1)
@row("Fit, 10⁷ counts (80 MB), 3 states (hmmlearn: 1 step)", family="poisson", missing=0)
@row("The same counts with a tenth missing", family="poisson", missing=0.1)
def ten_million(rng, folder, family, missing):
    """hmmlearn cannot skip missing values."""
    model = problems.ordinary(rng, 3)
    if family == "poisson":
        model = model.with_emission(rx.Poisson((model.emission.mean / 2) ** 2))
    y, _ = model.simulate(10**7, rng)
    peer = peers.hmmlearn_at(model, n_iter=1)
    others = {} if missing else {"hmmlearn": partial(peer.fit, y[:, None])}
    if missing:
        y = np.where(rng.random(len(y)) < missing, np.nan, y)
    return Race(partial(rx.fit_hmm, y, family, 3), others, partial(recovers, model, y))
