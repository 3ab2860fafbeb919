"""The mixture's likelihood and its derivatives, against SciPy and finite differences."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp, softmax
from zoo import COVS, FAMILIES, ONE_COLUMN, sizes_for, with_gaps

import regimix as rx
from regimix.engines import Threads
from regimix.models.mixture import information
from regimix.models.mixture.data import Grouped
from regimix.models.mixture.layout import Layout
from regimix.models.mixture.likelihood import Likelihood
from regimix.models.mixture.passes import Passes
from regimix.models.mixture.prior import Prior

EMISSIONS = ONE_COLUMN | {
    name: FAMILIES[name].emission for name in ("categorical", "mvnormal", "diagonal", "dict")
}
MEANS = [[0, 0, 0], [1, -0.5, 0.5]]
EFFECTS = {
    "shared": rx.FieldEffect(MEANS, COVS[0], COVS[1]),
    "own": rx.FieldEffect(MEANS, COVS, COVS[1]),
    "student": rx.FieldEffect(MEANS, COVS, COVS[0], df=4),
}
SIZES = np.tile([1, 2, 3, 7], 10)


def shuffled(emission, gaps):
    """A model, its rows in no order, their groups, and any trials or exposure."""
    model, sizes = rx.Mixture(emission, [0.35, 0.65]), sizes_for(emission, SIZES.sum())
    y, groups, _ = model.simulate(SIZES, **sizes)
    if gaps == "scattered":
        y = with_gaps(y)
    elif gaps == "by group":
        hidden = np.random.default_rng(0).random((len(SIZES), emission.n_columns)) < 0.3
        y = y.copy()
        y[hidden[groups]] = np.nan
    order = np.random.default_rng(0).permutation(len(groups))
    y = y.iloc[order].reset_index(drop=True) if isinstance(y, pd.DataFrame) else y[order]
    return model, y, groups[order], {name: size[order] for name, size in sizes.items()}


def objective_of(model, y, groups, sizes=None):
    sizes, family = {"trials": None, "exposure": None} | (sizes or {}), model.emission
    data = Grouped.read(y, groups, **sizes, engine=Threads(1)).picked(family)
    return Likelihood(Layout(family, model.n_classes), Passes(data.groups(family), data.engine))


def field_log_density(family, j, rows):
    """All of a field's observed values as one normal vector; for Student's, mean and contrasts."""
    seen = ~np.isnan(rows[0])
    if not seen.any():
        return 0.0
    rows, n, mean = rows[:, seen], len(rows), family.mean[j, seen]
    between = np.broadcast_to(family.between, (2, 3, 3))[j][np.ix_(seen, seen)]
    within = family.within[np.ix_(seen, seen)]
    joint = np.kron(np.ones((n, n)), between) + np.kron(np.eye(n), within)
    density = stats.multivariate_normal(np.tile(mean, n), joint).logpdf(rows.ravel())
    if family.df:
        law = mean, between + within / n
        density += stats.multivariate_t(*law, df=family.df).logpdf(rows.mean(axis=0))
        density -= stats.multivariate_normal(*law).logpdf(rows.mean(axis=0))
    return density


def check_derivatives(objective, point):
    here = objective.evaluate(point, missing=True, precision=0.0)
    steps = 1e-5 * (abs(point) + 0.1)
    logliks, scores = objective.scores(np.vstack([point + np.diag(steps), point - np.diag(steps)]))
    slope, bend = (np.subtract(*np.split(x, 2)).T / (2 * steps) for x in (logliks, scores))
    scale = np.sqrt(abs(here.complete.diagonal()))
    assert_allclose(here.score / scale, slope / scale, atol=1e-5)  # the differences' own error
    assert_allclose((here.complete - here.missing + bend) / scale / scale[:, None], 0, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "gaps"), [*((name, "scattered") for name in EMISSIONS), ("mvnormal", "by group")]
)
def test_every_family_against_its_rows(name, gaps):
    model, y, groups, sizes = shuffled(EMISSIONS[name], gaps)
    size = next((size[:, None] for size in sizes.values()), 1)
    densities = plain.log_densities(model.emission, y, size)
    joint = pd.DataFrame(densities).groupby(groups).sum() + np.log(model.weights)
    assert_allclose(model.loglik(y, groups=groups, **sizes), logsumexp(joint, axis=1).sum())
    assert_allclose(model.posterior(y, groups=groups, **sizes), softmax(joint, axis=1), atol=1e-9)
    alone = logsumexp(densities + np.log(model.weights), axis=1).sum()
    assert_allclose(model.loglik(y, **sizes), alone)
    check_derivatives(objective_of(model, y, groups, sizes), model.point)


@pytest.mark.parametrize("name", EFFECTS)
def test_field_effect_against_its_rows(name):
    model, y, groups, _ = shuffled(EFFECTS[name], "by group")
    fields = [y[groups == g] for g in range(len(SIZES))]
    densities = [[field_log_density(model.emission, j, rows) for j in (0, 1)] for rows in fields]
    expected = logsumexp(densities + np.log(model.weights), axis=1).sum()
    assert_allclose(model.loglik(y, groups=groups), expected)


@pytest.mark.parametrize("name", EFFECTS)
def test_weighted_and_penalised_field_effect(name):
    model, y, groups, _ = shuffled(EFFECTS[name], "by group")
    plain_one, labels = objective_of(model, y, groups), np.resize([0, -1, 1, -1, -1], len(SIZES))
    passes = replace(plain_one.passes, labels=labels).weighted(np.where(labels < 0, 0.3, 1.0))
    objective = Likelihood(
        plain_one.layout, passes, Prior(model.emission.normal, 5, np.eye(3), name == "shared")
    )
    check_derivatives(objective, model.point)
    points, reached = model.point[None], []
    for _ in range(300):
        loglik, points, _ = objective.em_step(points, np.zeros(points.size, dtype=bool))
        reached.append(loglik[0])
    assert (np.diff(reached) > -1e-9).all()
    assert_allclose(objective.scores(points)[1][0, 2:], 0, atol=1e-4)


def test_an_em_step_is_equations_7_to_9():
    model, y, groups, _ = shuffled(EMISSIONS["mvnormal"], None)
    w = model.posterior(y, groups=groups).to_numpy()
    step = objective_of(model, y, groups).em_step(model.point[None], model.point > np.inf)
    better = model.with_point(step[1][0])
    assert_allclose(better.weights, w.mean(axis=0))
    for j, weight in enumerate(w[groups].T):
        assert_allclose(better.emission.mean[j], np.average(y, axis=0, weights=weight))
        assert_allclose(better.emission.cov[j], np.cov(y.T, aweights=weight, bias=True))


@pytest.mark.parametrize("name", ["poisson", "binomial", "gamma", "vonmises", "mvnormal", "dict"])
def test_iterations_never_touch_the_rows(name):
    model, sizes = rx.Mixture(EMISSIONS[name], [0.5, 0.5]), sizes_for(EMISSIONS[name], 2000)
    y, groups, _ = model.simulate([1000, 1000], **sizes)
    held = objective_of(model, y, groups, sizes).passes.groups
    assert len(held.mean if name == "mvnormal" else held.values[0]) <= 16


def test_the_information_of_a_large_field_is_the_limit_in_the_proof():
    """Classes stop being in doubt, which leaves 1 / α for a weight, and α N times Fisher's
    information for a class's own parameters: 1 / rate for a Poisson law."""
    model, n = rx.Mixture(rx.Poisson([2, 3]), [0.3, 0.7]), 400
    limit = np.diag([1 / 0.3, 1 / 0.7, 0.3 / 2, 0.7 / 3])

    def standardised(size):
        objective = objective_of(model, *model.simulate([size])[:2])
        where = objective.passes, objective.layout, model.point, np.array([0])
        root = np.sqrt([1, 1, size, size])
        return information.expected(*where, np.random.default_rng(0))[0] / root / root[:, None]

    assert_allclose(standardised(n // 2), limit, rtol=0.03, atol=0.01)  # simulation error is 0.7%
    assert not np.allclose(standardised(3), limit, rtol=0.03, atol=0.01)


@pytest.mark.parametrize("emission", [EFFECTS["student"], EMISSIONS["dict"], EMISSIONS["poisson"]])
def test_outlier_scores_are_tail_probabilities(emission):
    model = rx.Mixture(emission, [1, 0])
    y, groups, _ = model.simulate(np.tile([1, 20], 1000))
    scores = model.classify(y, groups=groups)["outlier"]
    assert stats.kstest(10**-scores, "uniform").pvalue > 0.01


@pytest.mark.parametrize("emission", [EFFECTS["own"], EMISSIONS["mvnormal"]])
def test_statistics_are_drawn_as_rows_would_give_them(emission):
    model = rx.Mixture(emission, [1, 0])
    groups = objective_of(model, *model.simulate(np.tile([2, 9], 3000))[:2]).passes.groups
    everyone = np.arange(len(groups))
    drawn = groups.redrawn(everyone, emission, 0 * everyone, np.random.default_rng(1))
    for size in (0, 1):
        for name, entry in (("mean", (1,)), ("scatter", (0, 1)), ("scatter", (2, 2))):
            samples = (getattr(one, name)[size::2, *entry] for one in (groups, drawn))
            assert stats.ks_2samp(*samples).pvalue > 0.001
