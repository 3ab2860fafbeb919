"""What is particular to one family: boundaries, angles, sizes, refusals, and users' own."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from zoo import FAMILIES, ONE_COLUMN, TWO, Gumbel, with_gaps

import regimix as rx
from regimix.data import as_columns
from regimix.families import Family

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")
STATES = rx.HMM(rx.Poisson([1, 1]), TWO).simulate(600)[1]


def same_as_the_limit(y, family, limit, boundary, **sizes):
    fit, plain = rx.fit_hmm(y, family, 2, **sizes), rx.fit_hmm(y, limit, 2, **sizes)
    flagged = fit.params.index.str.startswith(boundary)
    assert fit.converged
    assert (fit.params[flagged] == 0).all()
    assert f"{boundary}[0] = 0, {boundary}[1] = 0" in fit.warnings[0]
    assert_allclose(fit.loglik, plain.loglik, atol=0.01)  # Poisson's rounding, at the largest size
    assert_allclose(fit.se[~flagged], plain.se, rtol=1e-3)


@pytest.mark.parametrize("size", [10, 1e4, 1e9])
@pytest.mark.parametrize("exposure", [None, 1e-9, 1e9])
def test_counts_with_no_extra_variance_are_poisson(size, exposure):
    y = np.random.default_rng(0).binomial(int(size), np.array([0.3, 0.8])[STATES])
    same_as_the_limit(y, "negbinomial", "poisson", "dispersion", exposure=exposure)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_values_with_light_tails_are_normal(scale):
    y = scale * (np.random.default_rng(0).triangular(-1, 0, 1, len(STATES)) + 2 * STATES)
    same_as_the_limit(y, "student", "normal", "inverse_df")


def test_data_without_zeros_has_no_mass_there():
    y = ONE_COLUMN["gamma"].sample(STATES, np.random.default_rng(0))
    same_as_the_limit(y, "Zero_Inflated gamma", "gamma", "zero_mass")


def test_wild_outliers_leave_a_student_fit_in_place():
    y = np.random.default_rng(0).normal(5.0 * STATES)
    y[[50, 300, 400]] = 1e12, -1e7, 1e4
    fit = rx.fit_hmm(y, "student", 2)
    assert fit.converged
    assert_allclose(fit.model.emission.mean, [0, 5], atol=0.3)


@pytest.mark.parametrize("trials", [7, 10**9])
def test_a_probability_reaches_both_ends(trials):
    fit = rx.fit_hmm(STATES * trials, "binomial", 2, trials=trials)
    assert fit.converged
    assert fit.model.emission == rx.Binomial([0, 1], trials)
    assert fit.se[["prob[0]", "prob[1]"]].isna().all()


@pytest.mark.parametrize("name", ["gamma", "poisson", "negbinomial"])
def test_a_state_of_zeros_alone_converges(name):
    y = np.repeat(STATES[:100], 6) * np.random.default_rng(0).poisson(40, 600)  # no short stays
    fit = rx.fit_hmm(y, f"zero-inflated {name}", 2)
    assert fit.converged
    assert_allclose(fit.model.emission.marginals()[0].mass(0), [1, 0], atol=1e-5)


@pytest.mark.parametrize("turn", [0, np.pi - 0.01, np.pi + 0.01, 5])
def test_turning_the_angles_only_turns_the_means(turn):
    y = rx.VonMises([0, 2], [4, 8]).sample(STATES, np.random.default_rng(0))
    before = rx.fit_hmm(y, "vonmises", 2)
    means = before.model.emission.mean - before.model.emission.mean[0] + turn
    turned = (y - before.model.emission.mean[0] + turn) % (2 * np.pi)
    start = rx.HMM({"a": rx.VonMises([turn - 0.5, turn + 2], 3)}, TWO)
    after = rx.fit_hmm(pd.DataFrame({"a": turned}), start=start)
    assert_allclose(after.loglik, rx.fit_hmm(turned, "vonmises", 2).loglik, atol=1e-6)
    assert_allclose(after.model.emission["a"].mean, np.angle(np.exp(1j * means)), atol=1e-4)
    for method in ("wald", "profile"):
        reach = [f.conf_int(method=method).sub(f.params, axis=0) for f in (before, after)]
        assert_allclose(*reach, atol=1e-3)


def test_a_law_of_angles_is_centred_on_its_mean_direction():
    (law,) = rx.VonMises([3, -3], 5).marginals()
    assert_allclose(abs(law.mean(np.array([0.5, 0.5]))), np.pi)

    own = law.about(np.eye(2))  # each row is in its own state
    ends = [own.quantile(p).diagonal() for p in (0.025, 0.975)]
    assert_allclose(ends, stats.vonmises.interval(0.95, 5, [3, -3]))
    assert_allclose(own.cdf(ends[1] % (2 * np.pi)).diagonal(), 0.975)


@pytest.mark.parametrize(
    ("name", "factor"), [("gamma", 1e-30), ("gamma", 1e30), ("lognormal", 1e30), ("gumbel", 1e-30)]
)
def test_rescaling_the_data_only_rescales_the_answer(name, factor):
    y = ONE_COLUMN[name].sample(STATES, np.random.default_rng(0))
    before, after = rx.fit_hmm(y, name, 2), rx.fit_hmm(y * factor, name, 2)
    assert_allclose(after.loglik + len(y) * np.log(factor), before.loglik, atol=1e-5)
    assert_allclose(after.se.iloc[:4], before.se.iloc[:4], rtol=1e-3)


def test_rows_of_no_size_are_missing():
    y, exposure = np.array([2, 0, 5, np.nan]), [1.0, 0.0, 2.5, np.nan]
    fit = rx.fit_hmm(y, "poisson", 1, exposure=exposure)
    assert fit.n == 2
    assert_allclose(fit.loglik, stats.poisson.logpmf([2, 5], [2, 5]).sum())


def test_a_binomial_keeps_only_a_fixed_number_of_trials():
    assert rx.fit_hmm([0, 1, 1], "binomial", 1).model.emission.trials == 1
    fit = rx.fit_hmm([0, 3, 1], "binomial", 1, trials=4)
    assert_allclose(rx.fit_hmm([0, 3, 1], start=fit.model).params["prob[0]"], 1 / 3)
    with pytest.raises(ValueError, match="needs `trials=`"):
        rx.fit_hmm([0, 3, 1], "binomial", 1, trials=[2, 3, 4]).model.simulate(5)


@pytest.mark.parametrize(
    ("y", "family", "options", "message"),
    [
        ([1, 0, 2], "gamma", {}, 'is 0 in row 2, .* use "zero-inflated gamma"'),
        ([1, 0, -2], "zero-inflated lognormal", {}, "is -2 in row 3, .* cannot be negative"),
        ([0, 0], "zero-inflated gamma", {}, "always 0"),
        ([0, 1], "zero-inflated categorical", {}, "cannot be zero-inflated"),
        ([1e9, 1e9 + 1], "gamma", {}, "constant, or all but"),
        ([0.5, 1], "beta", {}, "is 1 in row 2, .* below 1"),
        ([0.5, 90], "vonmises", {}, "is 90 in row 2, .* radians"),
        ([1, 2.5], "negbinomial", {}, "is 2.5 in row 2, .* whole"),
        ([1, 2], "binomial", {}, "needs `trials=`"),
        ([1, 5], "binomial", {"trials": 4}, "is 5 in row 2, but `trials=` is only 4"),
        ([1, 2], "binomial", {"trials": [3, 2.5]}, "is 2.5 in row 2, .* whole"),
        ([1, 2], "binomial", {"trials": "n"}, "one for each row"),
        ([1, 2], "poisson", {"trials": 4}, 'is for "binomial"'),
        ([1, 2], "poisson", {"exposure": [1, 2, 3]}, "for 2 rows"),
        ([1, 2], "poisson", {"exposure": [1, -2]}, "is -2 in row 2, .* negative"),
        ([1, 2], "poisson", {"exposure": [1, 0]}, "is 2 in row 2, but `exposure=` is only 0"),
        ([1, 2], "poisson", {"exposure": [1, np.nan]}, "row 2, but `exposure=` is missing"),
        (pd.Series([1, 2]), "poisson", {"exposure": pd.Series([1, 2], [1, 0])}, "indexes"),
        (np.eye(3, 1001), "mvnormal", {}, "the limit"),
        (np.eye(3), "mvnormal", {}, "only 3 rows"),
        (np.outer(range(30), range(1, 13)), "mvnormal", {}, '"9" and 2 more are collinear'),
        ([1, 2], "frechet", {}, "define its class first"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(y, family, options, message):
    with pytest.raises(ValueError, match=message):
        rx.fit_hmm(y, family, 1, **options)


@pytest.mark.parametrize("name", ["categorical", "mvnormal", "dict"])
def test_laws_and_redraws_of_several_columns_and_labels(name):
    family, rng = FAMILIES[name].emission, np.random.default_rng(0)
    columns = family.pick(as_columns(with_gaps(family.sample(STATES, rng))))
    encoded = family.encode(columns)
    redrawn = family.redraw(STATES, encoded, rng)
    assert (np.isnan(redrawn) == np.isnan(encoded)).all()
    for law, column, fresh in zip(family.marginals(), columns, redrawn, strict=True):
        for y in (law.numbers(column), fresh):
            ranks = (law.cdf(y) - rng.random((len(y), 1)) * law.mass(y))[range(len(y)), STATES]
            assert stats.kstest(ranks[~np.isnan(y)], "uniform").pvalue > 0.001


class OwnNormal(rx.CustomFamily):
    name = "own normal"
    supports: ClassVar = {"mean": "real", "sd": "positive"}
    log_density, rough = stats.norm.logpdf, rx.Normal.rough


class OwnPoisson(rx.CustomFamily):
    name, discrete = "own poisson", True
    supports: ClassVar = {"rate": "nonnegative"}
    log_density, rough = stats.poisson.logpmf, rx.Poisson.rough


@pytest.mark.parametrize(
    ("prefix", "family"),
    [
        ("", rx.Normal([1e6, 1e6 + 5], [1, 2])),
        ("", rx.Normal([0, 1], [1e-6, 1])),
        ("", rx.Poisson([0, 3])),
        ("zero-inflated ", rx.ZeroInflated(rx.Poisson([2, 9]), 0.2)),
    ],
    ids=repr,
)
def test_a_users_copy_of_a_family_gives_the_same_fit(prefix, family):
    y = with_gaps(family.sample(STATES, np.random.default_rng(1)))
    ours = rx.fit_hmm(y, family.name, 2)
    own = rx.fit_hmm(y, f"{prefix}own {family.name.removeprefix(prefix)}", 2)
    assert own.warnings == ours.warnings
    assert_allclose(own.loglik, ours.loglik, atol=1e-6)
    assert_allclose(own.se, ours.se, rtol=1e-3)


def test_mistakes_in_a_users_family_are_named():
    members = {"name": "mine", "supports": {"a": "real"}, "log_density": abs, "rough": abs}
    for change, message in [
        ({"rough": None}, "needs `rough`"),
        ({"name": "Gamma"}, "another name"),
        ({"supports": {"a": "positve"}}, "Choose from"),
        ({"supports": {"location": "real"}}, "Rename"),
    ]:
        with pytest.raises(ValueError, match=message):
            type("Mine", (rx.CustomFamily,), members | change)
    assert Family.named("gamma") is rx.Gamma
    with pytest.raises(ValueError, match="no sampler or cdf"):
        rx.HMM(OwnNormal([0, 1], 1), TWO).simulate(5)
    with pytest.raises(ValueError, match=r"is -1 in row 2, but .* no finite log density"):
        rx.fit_hmm([3, -1, 2], "own poisson", 1)
    assert Gumbel([0], scale=[1]) == Gumbel(0, 1)


@pytest.mark.parametrize("n_levels", [2, 8, 9, 300])
def test_few_labels_and_many_are_looked_up_alike(n_levels):
    prob = np.random.default_rng(0).dirichlet(np.ones(n_levels), 1)
    model = rx.HMM(rx.Categorical(prob), [[1]])
    y = model.simulate(500)[0]
    for given in y, np.append(y, np.nan):
        assert_allclose(model.loglik(given), np.log(prob[0, y]).sum(), rtol=1e-12)
