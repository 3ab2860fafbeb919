"""`fit_mixture`, against flexmix, scikit-learn, closed forms and seeded simulations."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.mixture import GaussianMixture
from zoo import COVS, FAMILIES, ONE_COLUMN, sizes_for

import regimix as rx
from regimix.fitting.mixture import variants

FIELDS = Path(__file__).parents[2] / "shared" / "data" / "fields"
needs_fields = pytest.mark.skipif(not FIELDS.exists(), reason="../shared/data/fields is absent")
CENTRES = np.array([[0, 0], [6, 0], [3, 5.2]])


def fields(between=0.5, n=120, seed=0):
    family = rx.FieldEffect(CENTRES, between * np.eye(2), (1 - between) * np.eye(2))
    sizes = np.random.default_rng(seed).integers(2, 40, n)
    return rx.Mixture(family, [0.3, 0.3, 0.4]).simulate(sizes, seed)


def flexmix(name):
    """The rows, their groups, flexmix's record and its model."""
    record = json.loads((FIELDS / "references.json").read_text())["fits"][name]
    if name.startswith("maipo"):
        frame = pd.read_csv(FIELDS / "maipo" / "pixels.csv")
        y = frame.loc[:, "b12":"b17"] if name == "maipo6" else frame[["b14", "b15"]] / 100
        family = rx.MVNormal(record["means"], record["covariances"])
        return y, frame["field"], record, rx.Mixture(family, record["prior"])
    frame = pd.read_csv(FIELDS / "counts" / "epil.csv")
    frame = frame if name == "epil" else frame[frame["period"] <= 1 + frame["subject"] % 4]
    return (
        frame["y"],
        frame["subject"],
        record,
        rx.Mixture(rx.Poisson(record["rates"]), record["prior"]),
    )


@needs_fields
@pytest.mark.parametrize("name", ["maipo6", "maipo2", "epil", "epil_unbalanced"])
def test_flexmix(name):
    y, groups, record, model = flexmix(name)
    assert_allclose(model.loglik(y, groups=groups), record["loglik"], atol=1e-6, rtol=0)
    searched = rx.fit_mixture(y, model.emission.name, model.n_classes, groups=groups)
    assert searched.converged
    assert searched.loglik > record["loglik"] - 1e-6
    fit = rx.fit_mixture(y, groups=groups, start=model, cov_type="observed")
    assert (fit.n, fit.n_groups, fit.n_params) == tuple(
        record[k] for k in ("n_rows", "n_groups", "df")
    )
    assert_allclose(fit.bic, record["BIC"], atol=0.01)  # its covariances are not quite the maximum
    assert_allclose(fit.shares["of_rows"], record["mean_posterior_per_row"], atol=1e-3)
    if "se" in record:

        def links(model):
            table = model.emission.table
            own = np.log(table) if model.emission.name == "poisson" else table
            return np.r_[own.ravel(), np.log(model.weights[1:] / model.weights[0])]

        assert_allclose(
            fit.derived(links, method="wald")["se"], [*record["se"].values()], rtol=0.02
        )


@needs_fields
@pytest.mark.parametrize("seed", range(5))
def test_a_top_that_most_runs_reach_is_still_challenged(seed):
    """The quick runs give one subject a class, and only the slow ones find a better use for it."""
    y, groups, record, _ = flexmix("epil")
    copies = np.concatenate([groups + 1000 * copy for copy in range(4)])
    fit = rx.fit_mixture(np.concatenate([y] * 4), "poisson", 3, groups=copies, seed=seed)
    assert fit.loglik > 4 * record["loglik"] - 1e-4


@needs_fields
def test_the_sandwich_agrees_with_a_bootstrap_of_real_fields():
    y, groups, record, model = flexmix("maipo2")
    se = rx.fit_mixture(y, groups=groups, start=model).se.filter(like="mean")
    assert_allclose(se, record["cross_check"]["field_bootstrap_se_of_means"], rtol=0.3)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("full", "full"), ("shared", "tied"), ("diagonal", "diag"), ("spherical",) * 2],
)
def test_without_groups_it_is_scikit_learns_maximum(ours, theirs):
    y = rx.Mixture(rx.MVNormal([[0, 0, 0], [4, -2, 1]], COVS), [0.4, 0.6]).simulate(800)[0]
    how = {"tol": 1e-11, "max_iter": 5000, "reg_covar": 0, "random_state": 0}
    peer = GaussianMixture(2, covariance_type=theirs, **how).fit(y)
    fit = rx.fit_mixture(y, "mvnormal", 2, covariance=ours)
    assert_allclose([fit.loglik, fit.bic], [peer.score(y) * len(y), peer.bic(y)], atol=1e-4, rtol=0)


def test_overlapping_classes_reach_the_maximum():
    y = pd.read_csv(Path(__file__).parent / "data" / "hard" / "19_mixture_stops_early.csv")["y"]
    fit = rx.fit_mixture(y, "normal", 2)
    assert_allclose(fit.loglik, -3397.825210074214, atol=1e-3, rtol=0)
    assert_allclose(fit.model.emission.mean, [-0.062987, 2.037160], atol=0.02)
    assert fit.posterior.index.equals(y.index)


@pytest.mark.parametrize("name", [*ONE_COLUMN, "categorical", "dict"])
def test_every_family_is_recovered(name):
    emission = ONE_COLUMN[name] if name in ONE_COLUMN else FAMILIES[name].emission
    truth, sizes = rx.Mixture(emission, [0.4, 0.6]), sizes_for(emission, 3000)
    y, groups, _ = truth.simulate(np.tile([5, 25], 100), **sizes)
    family = {key: part.name for key, part in emission.items()} if name == "dict" else name
    fit = rx.fit_mixture(y, family, 2, groups=groups, **sizes)
    gain = fit.loglik - truth.loglik(y, groups=groups, **sizes)
    assert fit.converged
    assert 0 < gain < fit.n_params + 6  # half a chi-square
    assert 0.3 < fit.groups["outlier"].mean() < 0.55  # -log10 of a uniform has the mean 0.43


def test_a_rare_class_that_the_first_sample_misses_is_found():
    truth = rx.Mixture(rx.Normal([0, 3, 9], 1), [0.6, 0.399, 0.001])
    y, groups, _ = truth.simulate(np.full(5000, 5), seed=1)
    assert rx.fit_mixture(y, "normal", 3, groups=groups).loglik > truth.loglik(y, groups=groups)


def test_one_class_has_the_textbook_errors():
    y = np.random.default_rng(0).poisson(np.repeat([2, 9, 4, 6, 3], 8)).astype(float)
    groups, means = np.arange(5).repeat(8), y.reshape(5, 8).mean(axis=1)
    fit = rx.fit_mixture(y, "poisson", 1, groups=groups)
    assert_allclose(fit.se["rate[0]"], means.std(ddof=1) / np.sqrt(5), rtol=1e-4)
    upper = fit.conf_int(method="wald").loc["rate[0]", "upper"]
    assert_allclose(np.log(upper / y.mean()), 2.7764 * fit.se["rate[0]"] / y.mean(), rtol=1e-3)
    for cov_type in ("observed", "expected"):
        fit = rx.fit_mixture(y, "poisson", 1, groups=groups, cov_type=cov_type)
        assert_allclose(fit.se["rate[0]"], np.sqrt(y.mean() / 40), rtol=0.01)


def test_the_three_covariances_agree_when_the_model_holds():
    truth = rx.Mixture(rx.Poisson([2, 4]), [0.4, 0.6])
    y, groups, _ = truth.simulate(np.tile([2, 3, 8], 1500))
    observed, *others = (
        rx.fit_mixture(y, start=truth, groups=groups, cov_type=kind).se
        for kind in ("observed", "expected", "sandwich")
    )
    assert_allclose(others, [observed] * 2, rtol=0.05)


def test_condition_vii():
    truth = rx.Mixture(rx.Binomial([0.2, 0.7]), [0.4, 0.6])
    y, groups, _ = truth.simulate(np.tile([1, 4, 60], 50), trials=1)
    with pytest.warns(rx.FitWarning, match="Condition .vii. fails: groups of 1 row"):
        fit = rx.fit_mixture(y, "binomial", 2, groups=groups, trials=1, cov_type="expected")
    least = fit.least_information()
    assert least[1] < 1e-9 < least[4] < 0.99 < least[60]


@pytest.mark.parametrize("between", [0.0, 0.5])
def test_the_default_finds_the_share_between_groups(between):
    y, groups, classes = fields(between, 400)
    fit = rx.fit_mixture(y, classes=3, groups=groups)
    assert fit.converged
    assert_allclose(fit.derived()["estimate"], between, atol=0.07)
    assert "between_share[0]" in fit.summary()
    assert_array_equal(fit.groups["class"], np.array([0, 2, 1])[classes])
    assert_allclose(fit.loglik, fit.model.loglik(y, groups=groups))


@pytest.mark.parametrize("family", [None, "mvnormal"])
def test_order_units_and_threads_change_nothing(family):
    y, groups, _ = fields()
    fit = rx.fit_mixture(y, family, 3, groups=groups, threads=1)
    assert fit.model == rx.fit_mixture(y, family, 3, groups=groups, threads=3).model
    order, scale = np.random.default_rng(0).permutation(len(y)), np.array([1e-9, 1e7])
    moved = (y[order] + 1e6) * scale
    other = rx.fit_mixture(moved, family, 3, groups=[f"field {g:03}" for g in groups[order]])
    assert_allclose(other.posterior, fit.posterior, atol=1e-5)
    se = (one.se.filter(like="mean").to_numpy().reshape(3, 2) for one in (other, fit))
    assert_allclose(next(se) / scale, next(se), rtol=1e-4)


@pytest.mark.parametrize("name", ["poisson", "binomial", "gamma", "normal"])
def test_merged_statistics_give_the_same_fit(name):
    sizes = sizes_for(ONE_COLUMN[name], 600)
    y, groups, _ = rx.Mixture(ONE_COLUMN[name], [0.4, 0.6]).simulate([10] * 60, **sizes)
    a, b = (
        rx.GroupStatistics.of(y[n::2], groups[n::2], name, **{k: x[n::2] for k, x in sizes.items()})
        for n in (0, 1)
    )
    fit, whole = rx.fit_mixture(a + b, name, 2), rx.fit_mixture(y, name, 2, groups=groups, **sizes)
    assert_allclose(fit.loglik, whole.loglik, rtol=1e-9)
    assert_allclose(fit.se, whole.se, rtol=1e-3)


def test_statistics_are_matched_by_column_and_may_be_empty():
    y, groups, _ = fields()
    frame = pd.DataFrame(y, columns=["red", "green"]).mask((groups == 5)[:, None] & [True, True])
    fit = rx.fit_mixture(rx.GroupStatistics.of(frame, groups), classes=3)
    assert fit.n_groups == len(fit.posterior) - 1
    assert_allclose(fit.posterior.loc[5], fit.model.weights)
    swapped = rx.GroupStatistics.of(frame[["green", "red"]], groups)
    pd.testing.assert_frame_equal(fit.model.classify(swapped), fit.groups)


def test_bic_chooses_the_number_of_classes():
    y, groups, _ = fields()
    fit = rx.fit_mixture(y, classes=range(2, 5), groups=groups)
    assert fit.model.n_classes == fit.comparison["icl"].idxmin() == 3
    assert_allclose(fit.icl, fit.bic - 2 * np.log(fit.posterior.max(axis=1)).sum())
    assert fit.comparison["loglik"].is_monotonic_increasing


def test_ties_and_fixed_values():
    y, groups, _ = rx.Mixture(rx.Normal([0, 3], 1), [0.4, 0.6]).simulate([4] * 100)
    fit = rx.fit_mixture(y, "normal", 2, groups=groups, tied=["sd"], fixed={"mean[0]": 0})
    assert (fit.n_params, fit.params["mean[0]"]) == (3, 0)
    assert fit.params["sd[0]"] == fit.params["sd[1]"] == pytest.approx(1, abs=0.1)


def test_a_class_of_one_group_gets_no_standard_errors():
    y, groups, _ = rx.Mixture(rx.Normal([0], 1), [1]).simulate([6] * 30)
    with pytest.warns(rx.FitWarning, match='Class "1": one group alone'):
        fit = rx.fit_mixture(y + 50 * (groups == 3), "normal", 2, groups=groups)
    assert fit.se.isna().tolist() == [False] * 4 + [True] * 2


def test_a_field_effect_of_one_group_borrows_only_what_other_classes_show():
    rng = np.random.default_rng(0)
    y = np.repeat([0.0, 2.0, 50.0], 400) + rng.normal(0, 0.1, 1200)
    ids = np.arange(3).repeat(400)
    fit = rx.fit_mixture(y, classes=2, groups=ids)
    lower, upper = fit.conf_int(method="wald").loc["mean[1,0]"]
    assert_allclose((upper - lower) / 2 / fit.se["mean[1,0]"], 12.706, rtol=1e-3)  # t with 1 df
    for rows, options in [(slice(400, None), {}), (slice(None), {"covariance": "full"})]:
        with pytest.warns(rx.FitWarning, match="one group alone"):
            fit = rx.fit_mixture(y[rows], classes=2, groups=ids[rows], **options)
        assert np.isnan(fit.se["mean[1,0]"])


@pytest.mark.filterwarnings("ignore:Not identified")  # their covariance, rightly
def test_columns_measured_in_different_rows_are_all_used():
    rng = np.random.default_rng(0)
    ids, truth = np.arange(60).repeat(10), np.arange(60) % 2
    y = rng.normal(size=(600, 2)) + np.outer(truth[ids], [0, 6])
    y[4::2, 0] = y[5::2, 1] = np.nan
    options = {"groups": ids, "labels": {0: 0, 1: 1, 2: 0, 3: 1}}
    for fit in rx.fit_mixture(y, classes=2, groups=ids), rx.fit_mixture(y, **options):
        assert fit.n == 600
        assert fit.groups["class"].tolist() in (truth.tolist(), (1 - truth).tolist())
        assert "rows with all of their columns" in fit.notes[0]


def test_blank_labels_are_unknown_and_a_lone_label_is_not_counted_wrong():
    y, ids, truth = fields()
    labelled = [*np.flatnonzero(truth == 0)[:3], *np.flatnonzero(truth == 1)[:3], truth.argmax()]
    labels = np.where(np.isin(ids, labelled), np.array(["a", "b", "c"])[truth[ids]], "")
    fit = rx.fit_mixture(y, groups=ids, labels=labels)
    assert fit.model.names == ("a", "b", "c")
    assert "rightly in 6 of 6 cases" in fit.summary(method="wald")
    assert "1 class(es) have one labelled group" in fit.summary(method="wald")
    with pytest.raises(ValueError, match='Every label is "a"'):
        rx.fit_mixture(y, groups=ids, labels=np.where(labels == "a", "a", None))


def test_profile_and_bootstrap_intervals_agree_with_walds():
    y, groups, _ = fields(0.0)
    fit = rx.fit_mixture(y, "mvnormal", 3, groups=groups, cov_type="observed")
    wald = fit.conf_int(method="wald")
    for found in (fit.conf_int(method="profile"), fit.conf_int(method="bootstrap", draws=200)):
        assert (abs(found - wald).max(axis=1) < 0.8 * fit.se).all()


def labelled(known=20):
    y, groups, classes = fields()
    crops = np.array(["wheat", "corn", "soy"], dtype=object)[classes]
    return y, groups, crops, np.where(groups < known, crops[groups], None)


@pytest.mark.parametrize("family", [None, "mvnormal"])
def test_labels_name_the_classes(family, tmp_path):
    y, groups, crops, labels = labelled()
    fit = rx.fit_mixture(y, family, groups=groups, labels=labels)
    assert list(fit.posterior) == ["corn", "soy", "wheat"]
    assert_array_equal(fit.groups["class"], crops)
    assert_array_equal(fit.cross_validated.idxmax(axis=1), fit.labels)
    assert (fit.groups["probability"][:20] == 1).all()
    assert np.isnan(fit.bic) == (family is None)
    assert (
        rx.fit_mixture(y, family, groups=groups, labels=dict(enumerate(crops[:20]))).model
        == fit.model
    )

    fit.save(tmp_path / "fit.json")
    loaded = rx.load(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(loaded.table(), fit.table())
    pd.testing.assert_frame_equal(loaded.shares, fit.shares)
    pd.testing.assert_frame_equal(loaded.model.posterior(y, groups=groups)[20:], fit.posterior[20:])
    with pytest.raises(ValueError, match="does not hold its data"):
        _ = loaded.posterior


def test_a_class_may_have_no_label():
    y, groups, crops, labels = labelled(30)
    fit = rx.fit_mixture(
        y, classes=3, groups=groups, labels=np.where(labels == "soy", None, labels)
    )
    assert_array_equal(fit.groups["class"], np.where(crops == "soy", "other 1", crops))


def test_held_out_predictions_do_not_know_the_label():
    """With 16 columns, 20 random labels are easily learnt by heart."""
    noise = rx.Mixture(rx.FieldEffect([[0] * 16], np.eye(16), np.eye(16)), [1])
    y, groups, _ = noise.simulate([5] * 20)
    fit = rx.fit_mixture(y, groups=groups, labels=groups % 2)
    assert (fit.model.classify(y, groups=groups)["class"] == fit.labels).mean() >= 0.9
    assert (fit.cross_validated.idxmax(axis=1) == fit.labels).mean() < 0.7


def test_many_patterns_of_gaps_are_marginalised_out():
    rng = np.random.default_rng(0)
    truth = rx.Mixture(rx.FieldEffect([[0] * 4, [4] * 4], np.eye(4) + 1, np.eye(4)), [0.5, 0.5])
    y, groups, _ = truth.simulate([6] * 150)
    y[(rng.random((150, 4)) < 0.2)[groups]] = np.nan
    fit = rx.fit_mixture(y, classes=2, groups=groups)
    assert_allclose(fit.loglik, rx.fit_mixture(y, start=truth, groups=groups).loglik, rtol=1e-7)
    assert fit.loglik > truth.loglik(y, groups=groups)


def test_a_large_model_with_fewer_labelled_groups_than_columns(tmp_path):
    rng, d = np.random.default_rng(0), 32
    family = rx.FieldEffect(rng.normal(size=(2, d)), np.eye(d), np.eye(d) + 1)
    y, groups, classes = rx.Mixture(family, [0.5, 0.5]).simulate([12] * 100)
    fit = rx.fit_mixture(y, groups=groups, labels=dict(enumerate(classes[:8])))
    assert fit.converged
    assert (fit.groups["class"] == classes).mean() > 0.95
    assert len(fit.params) == 2 + 2 * d == fit.se.count() < fit.n_params
    fit.save(tmp_path / "fit.json")
    assert rx.load(tmp_path / "fit.json").model == fit.model


def test_single_rows_with_fewer_labels_than_columns():
    rng, d = np.random.default_rng(0), 24
    truth = rx.Mixture(rx.MVNormal(rng.normal(size=(3, d)), np.eye(d)), [0.3, 0.3, 0.4])
    y, _, classes = truth.simulate(60, seed=1)
    y[rng.random(y.shape) < 0.01] = np.nan
    fit = rx.fit_mixture(y, labels=np.where(np.arange(60) < 15, classes, np.nan))
    assert (fit.groups["class"] == classes).mean() > 0.9


def test_a_start_is_matched_to_the_labels_by_name():
    y, groups, crops, labels = labelled(3)
    family = rx.FieldEffect(CENTRES, np.zeros((2, 2)), np.eye(2))
    start = rx.Mixture(family, [0.3, 0.3, 0.4], ["wheat", "corn", "soy"])
    assert_array_equal(rx.fit_mixture(y, start=start, groups=groups).groups["class"], crops)
    fit = rx.fit_mixture(y, start=start, groups=groups, labels=labels)
    assert_array_equal(fit.groups["class"], crops)


def test_a_large_model_reaches_the_closed_form():
    rng, d = np.random.default_rng(0), 32
    truth = rx.Mixture(rx.MVNormal([[0] * d, [1] * d], np.eye(d)), [0.5, 0.5])
    y, groups, classes = truth.simulate(rng.integers(5, 30, 60))
    fit = rx.fit_mixture(y, "mvnormal", 2, groups=groups, cov_type="observed")
    own = y[classes[groups] == 0]
    assert_allclose(fit.model.emission.cov[0], np.cov(own.T, bias=True), atol=1e-9)
    assert_allclose(fit.se.filter(like="mean[0,"), own.std(axis=0) / np.sqrt(len(own)))


Y, GROUPS, _ = fields(n=12)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y, {"classes": None}, "number of `classes`"),
        (Y, {"classes": 13}, "12 observed group"),
        (Y, {"groups": GROUPS[1:]}, "one value per row"),
        (Y, {"labels": np.arange(len(Y)) % 2}, 'Group "0" is labelled'),
        (Y, {"labels": GROUPS % 3}, "labels name 3 classes"),
        (Y, {"labels": {99: "a"}}, 'group "99"'),
        (Y, {"labels": GROUPS % 2, "cov_type": "observed"}, "weighted"),
        (Y, {"covariance": "diagonal"}, "field effect has no"),
        (Y, {"exposure": 2}, "need a `family`"),
        (Y, {"start": FAMILIES["normal"]}, "must be a mixture"),
        (np.c_[Y, GROUPS], {}, 'Column "2" is constant within groups'),
        (np.c_[Y, Y.sum(axis=1)], {"family": "mvnormal"}, "collinear"),
        (np.c_[Y, np.full(len(Y), np.nan)], {}, "no observed value"),
        (np.where(Y > 6, np.inf, Y), {"groups": None}, "must be finite"),
        (np.ones((len(Y), 501)), {}, "limit is 500"),
        (["a"] * len(Y), {}, "real numbers"),
        (
            rx.GroupStatistics([2, 2], [1, 2], [1, 1]),
            {"groups": None, "family": "lognormal"},
            "not those",
        ),
        (np.ones(len(Y)), {"family": "poisson", "fixed": {"rate": 0}}, "impossible"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(ValueError, match=message):
        rx.fit_mixture(y, **{"classes": 2, "groups": GROUPS} | options)


def test_a_model_fitted_with_an_exposure_asks_for_it_again(tmp_path):
    hours = np.random.default_rng(0).uniform(5, 50, 300)
    y = rx.Mixture(rx.Poisson([1, 3]), [0.5, 0.5]).simulate(300, exposure=hours)[0]
    fit = rx.fit_mixture(y, "poisson", 2, exposure=hours)
    fit.save(tmp_path / "fit.json")
    for model in (fit.model, rx.load(tmp_path / "fit.json").model):
        with pytest.raises(ValueError, match="Give `exposure=`"):
            model.classify(y)
        pd.testing.assert_frame_equal(model.classify(y, exposure=hours), fit.groups)


@pytest.mark.parametrize("labelled", [(15, 15, 15), (10, 25, 20)])
def test_labels_gathered_class_by_class_do_not_bias_the_weights(labelled):
    crops = rx.FieldEffect([[0, 0], [4, 0], [0, 4]], np.eye(2), np.eye(2), df=4)
    truth = rx.Mixture(crops, [0.8, 0.15, 0.05])
    y, groups, classes = truth.simulate([5] * 1500, seed=1)
    chosen = np.concatenate([np.flatnonzero(classes == j)[:n] for j, n in enumerate(labelled)])
    fit = rx.fit_mixture(y, groups=groups, labels=dict(zip(chosen, classes[chosen], strict=True)))
    assert "do not look drawn at random" in fit.notes[-1]
    assert (fit.se.iloc[:3] < 0.04).all()
    assert (abs(fit.model.weights - truth.weights) < 3 * fit.se.iloc[:3]).all()


def test_unlabelled_groups_of_little_weight_leave_the_maximum_smooth(monkeypatch):
    """Their scatters count in full, so their scores are large, but alike in every class."""
    monkeypatch.setattr(variants, "SHARES", (1e-4,) * 3)
    y, groups, classes = fields(between=0.9, n=400)
    fit = rx.fit_mixture(y, groups=groups, labels=dict(enumerate(classes[:20])))
    assert fit.converged
    assert np.isfinite(fit.se).all()
