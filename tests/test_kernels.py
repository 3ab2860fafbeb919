"""Parts of the kernels that no model reaches in full."""

from dataclasses import replace

import numpy as np
import plain
from numpy.testing import assert_allclose, assert_array_equal
from zoo import FAMILIES

from regimix.kernels.compiler import kernel
from regimix.kernels.lanes import from_log, lanes
from regimix.kernels.memory import spread


@kernel
def exp_and_log(x, exps, logs):
    for t in range(len(x)):
        lanes(exps)[t] = from_log(lanes(x)[t], "linear")
        lanes(logs)[t] = np.log(lanes(x)[t])


def vector_math(x):
    x = np.resize(np.array(x, dtype=float), (len(x), 16))
    exps, logs = np.empty((2, *x.shape))
    exp_and_log(x, exps, logs)
    return exps.ravel()[: len(x)], logs.ravel()[: len(x)]


def test_exp_and_log_are_accurate():
    x = np.linspace(-400, 200, 100_001)
    assert_allclose(vector_math(x)[0], np.exp(x), rtol=1e-13)
    x = np.concatenate([np.geomspace(1e-300, 1e300, 100_000), np.linspace(0.5, 2, 10_000)])
    assert_allclose(vector_math(x)[1], np.log(x), rtol=1e-15)


def test_certainty_and_impossibility_are_exact():
    assert_array_equal(vector_math([0, -np.inf])[0], [1, 0])
    assert_array_equal(vector_math([1, 0, -1])[1], [0, -np.inf, np.nan])


def test_each_step_may_have_a_matrix_of_its_own():
    model, n = FAMILIES["normal"], 40
    y, _ = model.simulate(n)
    matrices = np.random.default_rng(0).dirichlet(np.ones(3), (n, 3))

    class Varying:
        def matrices(self, sweep):
            return spread(matrices[None])

    def loglik(matrices):
        alpha = model.initial
        for density, matrix in zip(
            np.exp(plain.log_densities(model.emission, y)), matrices, strict=True
        ):
            alpha = alpha * density @ matrix
        return np.log(alpha.sum())

    passes, batch = model._passes(y, {"threads": 1}), model._batch()
    sweep = passes.run(replace(batch, transitions=Varying()), lambda sweep: sweep, both_ways=True)
    assert_allclose(sweep.lane_logliks.sum(), loglik(matrices), rtol=1e-12)
    slopes = plain.gradient(
        lambda x: loglik(x.reshape(n, 3, 3)), matrices.ravel(), np.full(9 * n, 1e-6)
    )
    assert_allclose(sweep.gradient[:-1, ..., 0], slopes.reshape(n, 3, 3)[:-1], atol=1e-6)
