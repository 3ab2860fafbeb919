"""Likelihoods and states."""

from functools import partial

import numpy as np
import peers
import problems
from harness import Race, row

import regimix as rx

SHAPES = [("100", 100, 2), ("5,000", 5000, 3), ("10⁵", 10**5, 8), ("20,000", 20_000, 32)]
agree = partial(np.testing.assert_allclose, rtol=1e-8, atol=1e-8)


def race(model, y, method, with_dynamax=False):
    """hmmlearn has no filter."""
    others = {"hmmlearn": peers.hmmlearn_operations(model, y).get(method)}
    if with_dynamax or method == "filter":
        others["dynamax"] = peers.dynamax_operation(model, y, method)
    others = {name: call for name, call in others.items() if call}
    expected = next(iter(others.values()))()
    return Race(partial(getattr(model, method), y), others, partial(agree, expected))


@row("`loglik`, 10⁶ rows, 4 states", bar=12, method="loglik")
@row("`smooth`, 10⁶ rows, 4 states", bar=7, method="smooth")
@row("`decode`, 10⁶ rows, 4 states", bar=5, method="decode")
@row("`filter`, 10⁶ rows, 4 states", method="filter")
def one_sequence(rng, folder, method, n_rows=10**6, n_states=4):
    model = problems.ordinary(rng, n_states)
    return race(model, model.simulate(n_rows, rng)[0], method, with_dynamax=n_rows <= 5000)


for label, n_rows, n_states in SHAPES[::-1]:
    for method in ("filter", "decode", "smooth", "loglik"):
        shape = {"method": method, "n_rows": n_rows, "n_states": n_states}
        row(f"`{method}`, {label} rows, {n_states} states", **shape)(one_sequence)


@row("`smooth`, 10⁷ rows, 2 states")
def ten_million(rng, folder):
    return one_sequence(rng, folder, "smooth", 10**7, 2)


@row("`loglik`, 10⁶ rows, a periodic chain of 4 states", method="loglik")
@row("`smooth`, 10⁶ rows, a periodic chain of 4 states", method="smooth")
@row("`decode`, 10⁶ rows, a periodic chain of 4 states", method="decode")
def periodic(rng, folder, method):
    """It never forgets its first state, so no block's messages can be guessed."""
    moves = np.kron([[0, 1], [1, 0]], problems.chain(rng, 2, 0.8))
    model = rx.HMM(rx.Normal(np.tile([0, rng.uniform(2, 3)], 2), np.ones(4)), moves, np.eye(4)[0])
    return race(model, model.simulate(10**6, rng)[0], method)


@row("`smooth`, 100,000 sequences of 10, 3 states", bar=5)
def many_sequences(rng, folder):
    model = problems.ordinary(rng, 3)
    y, ids = model.simulate(10**6, rng)[0], np.arange(10**6) // 10
    peer = partial(peers.hmmlearn_at(model).predict_proba, y[:, None], np.bincount(ids))
    return Race(
        partial(model.smooth, y, sequences=ids),
        {"hmmlearn": peer},
        lambda ours: agree(ours[:1000], peer.func(y[:1000, None], [10] * 100)),
    )


@row("`simulate`, 100 rows, 2 states", n_rows=100, n_states=2)
@row("`simulate`, 10⁵ rows, 32 states", n_rows=10**5, n_states=32)
@row("`simulate`, 10⁶ rows, 4 states", n_rows=10**6, n_states=4)
def simulate(rng, folder, n_rows, n_states):
    model = problems.ordinary(rng, n_states)

    def check(drawn):
        y, path = drawn
        z = (y - model.emission.mean[path]) / model.emission.sd[path]
        assert abs(z.mean()) < 5 / n_rows**0.5

    peer = peers.dynamax_operation(model, np.zeros(n_rows), "simulate")
    return Race(partial(model.simulate, n_rows), {"dynamax": peer}, check)


@row("`sample_paths`, 100 rows, 2 states", n_rows=100, n_states=2)
@row("`sample_paths`, 10⁵ rows, 8 states", n_rows=10**5, n_states=8)
def sample_paths(rng, folder, n_rows, n_states):
    model = problems.ordinary(rng, n_states)
    y, _ = model.simulate(n_rows, rng)

    def check(paths):
        smoothed = model.smooth(y)
        surplus = smoothed[np.arange(n_rows), paths[:, 0]] - (smoothed**2).sum(axis=1)
        assert abs(surplus.mean()) < 2 / n_rows**0.5

    peer = peers.dynamax_operation(model, y, "sample_paths")
    return Race(partial(model.sample_paths, y), {"dynamax": peer}, check)
