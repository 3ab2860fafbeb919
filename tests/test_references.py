"""Default fits of real series against fits by R and statsmodels."""

import numpy as np
import pytest
import references
from numpy.testing import assert_allclose

import regimix as rx

CASES = references.cases()

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")


@pytest.mark.skipif(not CASES, reason="the reference series are not beside this repository")
@pytest.mark.parametrize("case", CASES or [{"id": "absent"}], ids=lambda case: case["id"])
def test_reference_fit(case):
    arguments = references.arguments(case)
    fit = rx.fit_hmm(**arguments)
    assert fit.converged
    n_empty = arguments["y"].isna().all(axis=1).sum()  # the reference counts these rows too
    assert fit.n == case["n"] - n_empty
    assert_allclose(fit.loglik, case["loglik"], atol=1e-3, rtol=0)
    order = references.matching_order(case["params"], fit.params.to_numpy())
    # A missing standard error must be missing in both.
    assert_allclose(fit.se, references.flattened(case["se"], order), rtol=0.02)


@pytest.mark.parametrize(
    ("states", "loglik", "rates"),
    [
        (1, -391.9189, [19.364]),
        (2, -342.3183, [15.472, 26.125]),
        (3, -329.4603, [13.146, 19.721, 29.714]),
    ],
)
def test_the_earthquakes_that_ship_with_the_package(states, loglik, rates):
    fit = rx.fit_hmm(rx.datasets.earthquakes(), "poisson", states)
    assert_allclose(fit.loglik, loglik, atol=1e-4, rtol=0)
    assert_allclose(fit.model.emission.rate, rates, atol=1e-3)
    assert_allclose(fit.bic, -2 * loglik + states**2 * np.log(107), atol=1e-3)
