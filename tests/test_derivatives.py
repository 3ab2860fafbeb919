"""The score and the observed information against differences of the log-likelihood."""

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose
from zoo import CHAINS, FAMILIES, ONE_COLUMN, TWO, sizes_for, with_gaps

import regimix as rx
from regimix.constraints import Constraints
from regimix.data import as_columns
from regimix.engines import Threads
from regimix.models import blocks, points
from regimix.models.likelihood import Likelihood
from regimix.models.passes import Passes
from regimix.models.series import Series


def check(model, y, block=None, sequences=None, **sizes):
    layout = model.layout
    series = Series.read(model.emission, as_columns(y, **sizes), sequences)
    likelihood = Likelihood(layout, Passes(series, block, Threads(2)))
    point, parameters = model.point, points.parameters(model.emission, model.n_states)
    zeros = {
        n: 0.0 for n, p in enumerate(parameters) if p.support == "probability" and not point[n]
    }
    free, basis = Constraints(parameters, zeros).basis(point)
    basis = basis[:, free < layout.initials.start] if model.starts_stationary else basis

    here = likelihood.evaluate(point, missing=True)
    scale = 1 / np.sqrt(np.diag(basis.T @ here.complete @ basis))  # about one standard error
    basis, origin = basis * scale, np.zeros(len(scale))

    def loglik(x):
        moved = rx.HMM.at(layout, point + basis @ x)
        return moved.loglik(y, block=block, sequences=sequences, **sizes)

    def score(x):
        return likelihood.evaluate(point + basis @ x, missing=False).score @ basis

    assert_allclose(here.loglik, loglik(origin), rtol=1e-12)
    assert_allclose(score(origin), plain.gradient(loglik, origin, origin + 1e-4), atol=1e-5)
    # Entries are near 1 in these units. Skipping improbable states costs the fifth decimal.
    differences = [(score(step) - score(-step)) / 2e-4 for step in 1e-4 * np.eye(len(scale))]
    assert_allclose(basis.T @ (here.missing - here.complete) @ basis, differences, atol=1e-4)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(blocks, "_CHUNK_CELLS", 1 << 13)


@pytest.mark.parametrize("block", [None, 7, 1500])
@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_with_gaps(name, block):
    check(FAMILIES[name], with_gaps(FAMILIES[name].simulate(9001)[0]), block)


@pytest.mark.parametrize("name", ONE_COLUMN)
def test_every_family_of_one_column(name):
    model, sizes = rx.HMM(ONE_COLUMN[name], TWO), sizes_for(ONE_COLUMN[name], 2000)
    check(model, with_gaps(model.simulate(2000, **sizes)[0]), **sizes)


def test_parts_with_different_encodings_and_totals():
    names = ["gamma", "negbinomial", "gumbel", "student", "zero-inflated binomial", "poisson"]
    model = rx.HMM({name: ONE_COLUMN[name] for name in names}, TWO)
    sizes = sizes_for(model.emission, 500)
    check(model, with_gaps(model.simulate(500, **sizes)[0], share=0.7), **sizes)


@pytest.mark.parametrize("name", ["sticky and faint", "periodic", "left to right", "far apart"])
def test_chains_whose_memory_spans_chunks(name):
    check(CHAINS[name], CHAINS[name].simulate(20_000, seed=4)[0])


@pytest.mark.parametrize("name", ["poisson", "exponential"])
def test_many_sequences(name):
    lengths = [1, 9001, *range(1, 60), 2500]
    y, _ = FAMILIES[name].simulate(sum(lengths))
    check(FAMILIES[name], y, sequences=np.repeat(range(len(lengths)), lengths))
