"""hmmlearn and dynamax, each set up to be as fast as it can."""

import logging
import time

from hmmlearn import hmm
from hmmlearn.base import ConvergenceMonitor

import regimix as rx

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def hmmlearn_start(family, n_states, seed, **options):
    options |= {"implementation": "scaling", "random_state": seed}
    if family == "poisson":
        return hmm.PoissonHMM(n_states, **options)
    return hmm.GaussianHMM(n_states, covars_prior=0.0, min_covar=1e-12, **options)


def hmmlearn_end(y, family, n_states, seed):
    """Where one start ends, or None if it breaks down."""
    try:
        peer = hmmlearn_start(family, n_states, seed, n_iter=300).fit(y[:, None])
        transition = peer.transmat_ * (1 - 1e-6) + 1e-6 / n_states  # exact zeros would be held
        if family == "poisson":
            return rx.HMM(rx.Poisson(peer.lambdas_.ravel()), transition)
        return rx.HMM(rx.Normal(peer.means_.ravel(), peer.covars_.ravel() ** 0.5), transition)
    except ValueError:
        return None


def hmmlearn_fit(y, n_states, seed, max_iter):
    """The seconds and the log-likelihood of one start, run to hmmlearn's own tolerance."""
    began = time.perf_counter()
    peer = hmmlearn_start("normal", n_states, seed, n_iter=max_iter).fit(y[:, None])
    return time.perf_counter() - began, peer.monitor_.history[-1]


def hmmlearn_best_start(model, y, n_starts=3, rehearsed=20_000):
    """A call that fits `y` from the start that does best on its first rows. `model` made `y`."""
    column, ranked = y[:, None], []
    for seed in range(n_starts):
        start = hmmlearn_start("normal", model.n_states, seed, n_iter=0).fit(column)
        start.set_params(init_params="", n_iter=100, tol=start.tol * rehearsed / len(y))
        start.monitor_ = ConvergenceMonitor(start.tol, start.n_iter, False)
        history = start.fit(column[:rehearsed]).monitor_.history
        ranked.append((history[-1] < model.loglik(y[:rehearsed]), len(history), seed))
    seed = min(ranked)[-1]
    return lambda: hmmlearn_start("normal", model.n_states, seed, n_iter=100).fit(column)


def hmmlearn_at(model, **options):
    """A peer with the parameters of a normal or Poisson `model`."""
    emission = model.emission
    peer = hmmlearn_start(emission.name, model.n_states, 0, init_params="", **options)
    peer.startprob_, peer.transmat_ = model.initial.copy(), model.transition.copy()
    if emission.name == "poisson":
        peer.lambdas_ = emission.table.copy()
    else:
        peer.means_, peer.covars_ = emission.mean[:, None].copy(), emission.sd[:, None] ** 2
    return peer


def hmmlearn_operations(model, y):
    peer, column = hmmlearn_at(model), y[:, None]
    return {
        "loglik": lambda: peer.score(column),
        "smooth": lambda: peer.predict_proba(column),
        "decode": lambda: peer.predict(column),
    }


def dynamax_operation(model, y, method):
    """Compiled beforehand for this shape, and in float64 like the others."""
    jax, peer = _dynamax(model.n_states)
    from dynamax.hidden_markov_model import hmm_posterior_sample

    parameters, _ = peer.initialize(
        initial_probs=jax.numpy.array(model.initial),
        transition_matrix=jax.numpy.array(model.transition),
        emission_means=jax.numpy.array(model.emission.mean[:, None]),
        emission_scale_diags=jax.numpy.array(model.emission.sd[:, None]),
    )
    column = jax.numpy.array(y[:, None])
    key = jax.random.key(0)

    def sample_path(*inputs):
        return hmm_posterior_sample(key, *peer._inference_args(*inputs, None))[1]

    functions = {
        "loglik": peer.marginal_log_prob,
        "smooth": lambda *inputs: peer.smoother(*inputs).smoothed_probs,
        "decode": peer.most_likely_states,
        "filter": lambda *inputs: peer.filter(*inputs).filtered_probs,
        "simulate": lambda parameters, _: peer.sample(parameters, key, len(y)),
        "sample_paths": sample_path,
    }
    compiled = jax.jit(functions[method]).lower(parameters, column).compile()
    return lambda: jax.device_get(compiled(parameters, column))


def _dynamax(n_states):
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.hidden_markov_model import DiagonalGaussianHMM

    return jax, DiagonalGaussianHMM(n_states, 1)
