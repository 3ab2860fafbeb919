"""Slow, plain calculations that share no code with the package."""

from itertools import product

import numpy as np
from scipy import stats
from scipy.special import logsumexp


def log(x):
    with np.errstate(divide="ignore"):
        return np.log(x)


def scipy_law(family, size=1):
    """A family of one column as SciPy has it. `size` is the trials or exposure, as a column."""
    f = family
    return {
        "poisson": lambda: stats.poisson(f.rate * size),
        "negbinomial": lambda: stats.nbinom(
            1 / f.dispersion, 1 / (1 + f.dispersion * f.mean * size)
        ),
        "binomial": lambda: stats.binom(f.trials or size, f.prob),
        "exponential": lambda: stats.expon(scale=1 / f.rate),
        "normal": lambda: stats.norm(f.mean, f.sd),
        "student": lambda: stats.t(f.df, f.mean, f.scale),
        "gamma": lambda: stats.gamma(f.mean**2 / f.sd**2, scale=f.sd**2 / f.mean),
        "lognormal": lambda: stats.lognorm(f.sdlog, scale=np.exp(f.meanlog)),
        "beta": lambda: stats.beta(f.mean * f.concentration, (1 - f.mean) * f.concentration),
        "vonmises": lambda: stats.vonmises(f.concentration, f.mean),
        "gumbel": lambda: stats.gumbel_r(f.mode, f.scale),
    }[family.name]()


def log_densities(emission, y, size=1):
    """(n, states) by SciPy, with 0 for what is missing."""
    if emission.name == "independent":
        columns = (
            (part, y[list(key) if isinstance(key, tuple) else key])
            for key, part in emission.items()
        )
        return sum(log_densities(part, column.to_numpy()) for part, column in columns)
    if emission.name == "categorical":
        column = dict(zip(emission.levels, log(emission.prob.T), strict=True))
        return np.array([column.get(label, np.zeros(emission.n_states)) for label in y])
    y = np.asarray(y, dtype=float)
    if emission.name == "mvnormal":
        out = np.zeros((len(y), emission.n_states))
        for seen in np.unique(~np.isnan(y), axis=0):
            rows = (~np.isnan(y) == seen).all(axis=1)
            for j in range(emission.n_states if seen.any() else 0):
                law = stats.multivariate_normal(
                    emission.mean[j, seen], emission.cov[j][seen][:, seen]
                )
                out[rows, j] = law.logpdf(y[rows][:, seen])
        return out
    y, inflated = y[:, None], emission.name.startswith("zero-inflated")
    law = scipy_law(emission.family if inflated else emission, size)
    discrete = hasattr(law, "logpmf")
    out = law.logpmf(y) if discrete else law.logpdf(y)
    if inflated:
        at_zero = emission.zero_mass + (1 - emission.zero_mass) * (law.pmf(0) if discrete else 0)
        out = np.where(y == 0, log(at_zero), log(1 - emission.zero_mass) + out)
    return np.where(np.isnan(y), 0.0, out)


def stationary(transition):
    values, vectors = np.linalg.eig(np.transpose(transition))
    vector = vectors[:, abs(values - 1).argmin()].real
    return vector / vector.sum()


def path_logprob(model, densities, path):
    moves = log(model.transition)[path[:-1], path[1:]].sum()
    return log(model.initial[path[0]]) + moves + densities[np.arange(len(path)), path].sum()


def by_enumeration(model, y):
    """The log-likelihood, the smoothed probabilities and the best path, from every path."""
    densities = log_densities(model.emission, y)
    paths = np.array(list(product(range(model.n_states), repeat=len(densities))))
    joint = np.array([path_logprob(model, densities, path) for path in paths])
    loglik = logsumexp(joint)
    indicators = paths[:, :, None] == np.arange(model.n_states)
    return loglik, np.einsum("p,ptj->tj", np.exp(joint - loglik), indicators), paths[joint.argmax()]


def forward(densities, transition, initial, add=np.logaddexp):
    """Normalised log forward variables, and the log-likelihood."""
    log_transition, predicted = log(transition), log(initial)
    alpha, steps = np.empty_like(densities), np.empty(len(densities))
    for t, density in enumerate(densities):
        steps[t] = add.reduce(predicted + density)
        alpha[t] = predicted + density - steps[t]
        predicted = add.reduce(alpha[t][:, None] + log_transition, axis=0)
    return alpha, steps.sum()


def by_recursion(model, y):
    """The log-likelihood, filtered and smoothed probabilities, and the best path's log chance."""
    densities, log_transition = log_densities(model.emission, y), log(model.transition)
    alpha, loglik = forward(densities, model.transition, model.initial)
    beta = np.zeros_like(alpha)
    for t in range(len(alpha) - 2, -1, -1):
        beta[t] = np.logaddexp.reduce(log_transition + densities[t + 1] + beta[t + 1], axis=1)
        beta[t] -= np.logaddexp.reduce(alpha[t] + beta[t])
    best = forward(densities, model.transition, model.initial, np.maximum)[1]
    return loglik, np.exp(alpha), np.exp(alpha + beta), best


def split_loglik(model, y, block):
    densities, later = log_densities(model.emission, y), stationary(model.transition)
    return sum(
        forward(densities[t : t + block], model.transition, later if t else model.initial)[1]
        for t in range(0, len(densities), block)
    )


def gradient(function, x, steps):
    moves = np.diag(steps)
    return np.array([function(x + move) - function(x - move) for move in moves]) / (2 * steps)


def hessian(function, x, steps):
    moves = np.diag(steps)
    rows = [
        gradient(function, x + move, steps) - gradient(function, x - move, steps) for move in moves
    ]
    return np.array(rows) / (2 * steps[:, None])
