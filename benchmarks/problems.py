"""Seeded models to simulate from."""

import numpy as np

import regimix as rx


def chain(rng, n_states, stay):
    """Each state keeps its share of `stay`, and spreads the rest over the others at random."""
    transition = np.diag(np.broadcast_to(stay, n_states)).astype(float)
    leaving = (1 - transition.diagonal())[:, None] * rng.dirichlet([2] * (n_states - 1), n_states)
    transition[~np.eye(n_states, dtype=bool)] = leaving.ravel()
    return transition


def ordinary(rng, n_states):
    """Normal states about 2.5 standard deviations apart, with stays of 7 to 30 rows."""
    mean = rng.uniform(2, 3, n_states).cumsum()
    emission = rx.Normal(mean, rng.uniform(0.7, 1.3, n_states))
    return rx.HMM(emission, chain(rng, n_states, rng.uniform(0.85, 0.97, n_states)))


def varied(seed):
    """A model with 2 to 4 overlapping states at a scale from 1e-3 to 1e3, and 500 to 5,000 rows."""
    rng = np.random.default_rng([2, seed])
    n_states, scale = rng.integers(2, 5), 10 ** rng.uniform(-3, 3)
    gaps = rng.uniform(0.8, 3, n_states).cumsum()
    if seed % 4 == 3:
        emission = rx.Poisson((rng.uniform(0, 2) + gaps / 2) ** 2)
    else:
        emission = rx.Normal(scale * gaps, scale * rng.uniform(0.5, 1.5, n_states))
    model = rx.HMM(emission, chain(rng, n_states, rng.uniform(0.6, 0.98, n_states)))
    return model, model.simulate(round(500 * 10 ** rng.random()), rng)[0]
