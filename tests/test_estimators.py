"""The estimators against hmmlearn and scikit-learn."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm as theirs
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regimix as rx
from regimix import estimators as ours

FULL = np.array([[[1, 0.5], [0.5, 2]], [[2, -0.3], [-0.3, 0.5]], [[0.7, 0], [0, 1.5]]])
MEANS = np.array([[3.0, 0], [0, 1], [6, 4]])  # not in order
CHAIN = {
    "startprob_": np.array([0.5, 0.3, 0.2]),
    "transmat_": np.array([[0.9, 0.1, 0], [0.05, 0.8, 0.15], [0.2, 0.1, 0.7]]),
}
COVARS = {"full": FULL, "diag": FULL[:, 0] ** 2 + 0.5, "spherical": FULL[:, 0, 0], "tied": FULL[0]}
CASES = {
    form: ("GaussianHMM", {"covariance_type": form}, {"means_": MEANS, "covars_": covars})
    for form, covars in COVARS.items()
} | {
    "counts": ("PoissonHMM", {}, {"lambdas_": np.array([[6.0], [1], [15]])}),
    "two counts": ("PoissonHMM", {}, {"lambdas_": 2 * MEANS + 0.5}),
    "symbols": (
        "CategoricalHMM",
        {},
        {"emissionprob_": np.array([[70, 21, 9, 0], [5, 11, 80, 4], [3, 7, 13, 77]]) / 100},
    ),
}
LENGTHS = [700, 1, 40, 1259]


def built(library, case, **arguments):
    name, own, attributes = CASES[case]
    if library is theirs and name == "GaussianHMM":
        arguments |= {"covars_prior": 0}
    model = getattr(library, name)(3, **own, **arguments)
    for attribute, value in (CHAIN | attributes).items():
        setattr(model, attribute, value.copy())
    return model


def data(case):
    return built(ours, case).sample(sum(LENGTHS), random_state=1)[0]


@pytest.mark.parametrize("lengths", [None, LENGTHS])
@pytest.mark.parametrize("case", CASES)
def test_the_same_parameters_give_hmmlearns_results(case, lengths):
    X, mine, peer = data(case), built(ours, case), built(theirs, case)
    for method in ("score", "aic", "bic", "predict_proba"):
        results = (getattr(model, method)(X, lengths) for model in (mine, peer))
        np.testing.assert_allclose(*results, rtol=1e-10, atol=1e-10)
    for algorithm in ("viterbi", "map"):
        mine.algorithm = peer.algorithm = algorithm
        (value, path), (expected, expected_path) = mine.decode(X, lengths), peer.decode(X, lengths)
        assert value == pytest.approx(expected, rel=1e-10)
        np.testing.assert_array_equal(path, expected_path)
        np.testing.assert_array_equal(mine.predict(X, lengths), expected_path)
    assert mine.score_samples(X, lengths)[0] == pytest.approx(peer.score(X, lengths))
    assert mine.get_stationary_distribution() == pytest.approx(peer.get_stationary_distribution())
    if case in COVARS:
        np.testing.assert_array_equal(mine.covars_, peer.covars_)


def test_ties_between_paths_are_broken_as_in_hmmlearn():
    """Every path that switches once, somewhere among the 1s, is as likely as the next."""
    X, paths = [[0]] * 3 + [[1]] * 6 + [[2]] * 3, []
    for library in (ours, theirs):
        model = library.CategoricalHMM(2)
        model.startprob_, model.transmat_ = np.array([0.5, 0.5]), np.eye(2) * 0.8 + 0.1
        model.emissionprob_ = np.array([[0.7, 0.3, 0], [0, 0.3, 0.7]])
        paths.append([model.predict(rows).tolist() for rows in (X, X[::-1])])
    assert paths[0] == paths[1]


@pytest.mark.parametrize("held", ["", "st", "mcle", "c"])  # "m" alone breaks hmmlearn
@pytest.mark.parametrize("case", CASES)
def test_a_start_leads_to_hmmlearns_maximum(case, held):
    params = "".join(set(built(ours, case).params) - set(held))
    X, arguments = data(case), {"init_params": "", "params": params}
    mine = built(ours, case, **arguments).fit(X, LENGTHS)
    peer = built(theirs, case, n_iter=500, tol=1e-7, implementation="scaling", **arguments)
    peer.fit(X, LENGTHS)
    assert mine.score(X, LENGTHS) == pytest.approx(peer.score(X, LENGTHS), abs=1e-4)
    assert mine.transmat_[0, 2] == 0
    for name in {*CHAIN, *CASES[case][2]} - {"covars_" * (case == "spherical")}:
        # EM stops about this far short along a flat direction.
        np.testing.assert_allclose(getattr(mine, name), getattr(peer, name), atol=2e-3)


@pytest.mark.parametrize("case", CASES)
def test_a_search_beats_the_truth_and_counts_parameters_as_hmmlearn_does(case):
    X, (name, own, _) = data(case), CASES[case]
    model = getattr(ours, name)(3, **own).fit(X, LENGTHS)
    assert model.monitor_.converged
    assert model.score(X, LENGTHS) > built(theirs, case).score(X, LENGTHS)
    assert model.bic(X, LENGTHS) == pytest.approx(model.result_.bic)
    assert model.result_.se["transition[0,0]"] < 0.1
    copy = pickle.loads(pickle.dumps(model))
    assert copy.score(X) == model.score(X)
    assert copy.result_.se.equals(model.result_.se)


@pytest.mark.parametrize("case", ["diag", "two counts", "symbols"])
def test_samples_have_hmmlearns_form_and_law(case):
    mine, peer = built(ours, case), built(theirs, case)
    (X, path), (like, like_path) = mine.sample(20_000, 0, currstate=2), peer.sample(2000, 0)
    assert (X.shape[1], X.dtype, path.dtype, path[0]) == (like.shape[1], like.dtype, int, 2)
    assert X.flags.writeable
    for j in range(3):  # some 300 of the peer's rows each, with a spread below 4
        assert X[path == j].mean(axis=0) == pytest.approx(
            like[like_path == j].mean(axis=0), abs=0.6
        )


def test_unseeded_samples_differ_but_follow_numpys_global_seed():
    model, draws = built(ours, "diag"), []
    for _ in range(2):
        np.random.seed(3)  # noqa: NPY002
        draws += [model.sample(5)[0].tolist(), model.sample(5)[0].tolist()]
    assert draws[0] == draws[2] != draws[1]


@pytest.mark.parametrize("means", [[0, 4, 8], [8, 0, 4]])
def test_a_left_to_right_chain_is_searched_with_its_zeros(means):
    X = np.random.default_rng(0).normal(np.repeat(means, 60))[:, None]
    model = ours.GaussianHMM(n_components=3, init_params="cm", params="cmt")
    model.startprob_ = [1, 0, 0]
    model.transmat_ = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]
    assert model.fit(X).predict(X).tolist() == np.repeat([0, 1, 2], 60).tolist()
    assert np.count_nonzero(model.transmat_) == 5


def test_a_held_first_state_need_not_have_the_lowest_mean():
    X, path = rx.HMM(rx.Normal([3, 0], 1), [[0.9, 0.1], [0.1, 0.9]], [1, 0]).simulate(300)
    model = ours.GaussianHMM(2, init_params="tmc", params="tmc")
    model.startprob_ = [1, 0]
    assert (model.fit(X).predict(X) == path).mean() > 0.9


def test_a_pickle_holds_no_data():
    X, _ = built(ours, "diag").sample(20_000, random_state=0)
    assert len(pickle.dumps(ours.GaussianHMM(3).fit(X))) < X.nbytes / 10


def test_given_means_keep_their_order_and_later_writes_count():
    X, model = data("full"), ours.GaussianHMM(3, "full", init_params="stc")
    model.means_ = MEANS + 0.5
    assert model.fit(X).means_ == pytest.approx(MEANS, abs=0.2)
    before = model.score(X)
    model.means_[0, 0] += 1
    after = model.score(X)
    model.covars_[1] *= 9
    assert model.score(X) < after < before


def test_an_estimate_of_zero_rules_out_no_new_data():
    model = ours.CategoricalHMM(2, n_features=5).fit([[0], [3]] * 20)
    assert model.emissionprob_.round(6).tolist() == [[1, 0, 0, 0, 0], [0, 0, 0, 1, 0]]
    assert np.isfinite(model.score([[3], [3], [0]]))
    assert model.score([[1]]) == -np.inf  # never seen, as in hmmlearn


def test_scikit_learn_can_clone_search_and_pipe():
    X = pd.DataFrame(data("diag"), columns=["a", "b"])
    model = ours.GaussianHMM(2, "tied", random_state=4).fit(X)
    assert (
        repr(clone(model)) == "GaussianHMM(n_components=2, random_state=4, covariance_type='tied')"
    )
    assert not hasattr(clone(model), "means_")
    grid = {"n_components": [1, 2, 3], "covariance_type": ["diag", "spherical"]}
    search = GridSearchCV(model, grid, cv=TimeSeriesSplit(2), error_score="raise").fit(X)
    assert search.best_params_ == {"n_components": 3, "covariance_type": "diag"}
    piped = make_pipeline(StandardScaler(), clone(search.best_estimator_)).fit(X)
    np.testing.assert_array_equal(piped.predict(X), search.predict(X))


def test_fitting_needs_neither_scikit_learn_nor_hmmlearn():
    script = """import sys
sys.modules.update(sklearn=None, hmmlearn=None, matplotlib=None)
from regimix.estimators import PoissonHMM
assert PoissonHMM().fit([[1], [3]]).lambdas_.round(6) == 2"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_too_few_iterations_are_reported(capsys):
    with pytest.warns(rx.FitWarning, match="Raise n_iter"):
        model = ours.PoissonHMM(3, n_iter=1, verbose=True).fit(rx.datasets.earthquakes())
    assert not model.monitor_.converged
    assert "Searching" in capsys.readouterr().err


def changed(case, **attributes):
    model = built(ours, case)
    for name, value in attributes.items():
        setattr(model, name, value)
    return model


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: ours.GaussianHMM(min_covar=1e-3), "cannot honour min_covar"),
        (lambda X: ours.PoissonHMM().set_params(transmat_prior=np.eye(2)), "honour transmat_prior"),
        (lambda X: ours.PoissonHMM(n_component=2), 'n_component. Did you mean "n_components"'),
        (lambda X: ours.GaussianHMM(2, "diagonal").fit(X), "covariance_type cannot be"),
        (lambda X: ours.GaussianHMM(implementation="gpu").fit(X), "implementation cannot be"),
        (lambda X: ours.GaussianHMM(0).fit(X), "n_components must be"),
        (lambda X: ours.GaussianHMM(2, params="tmc").fit(X), "holds startprob_ fixed"),
        (lambda X: ours.GaussianHMM(2).fit(X, [3, 4]), "lengths adds up to 7"),
        (lambda X: ours.GaussianHMM(2).fit(X, X[:, 0]), "lengths must list"),
        (lambda X: ours.GaussianHMM(2).predict(X), "Call fit first, or set startprob_"),
        (lambda X: ours.CategoricalHMM(n_features=2).fit([[0], [2]]), "2 in row 2.*from 0 to 1"),
        (lambda X: ours.CategoricalHMM().fit([[0], [-1]]), "-1 in row 2"),
        (lambda X: built(ours, "diag").decode(X, algorithm="best"), "algorithm cannot be"),
        (lambda X: built(ours, "diag").sample(5, currstate=3), "currstate must be"),
        (lambda X: changed("diag", transmat_=np.eye(2)).score(X), "transmat_ has shape"),
        (lambda X: changed("diag", startprob_=[1, 1, 0]).score(X), "startprob_ sums to 2"),
        (lambda X: changed("diag", covars_=[1, 2, 3]).score(X), "covars_ has shape"),
        (lambda X: changed("full", covars_=np.ones((3, 2))).score(X), "covars_ has shape"),
    ],
)
def test_refusals_name_the_argument(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.random.default_rng(0).normal(size=(20, 2)))


def test_an_attribute_changed_in_place_counts_at_once():
    model, X = ours.PoissonHMM(2), np.array([[0], [7], [1]])
    model.startprob_, model.transmat_ = np.array([0.5, 0.5]), np.full((2, 2), 0.5)
    model.lambdas_ = np.array([[1.0], [6.0]])
    assert model.predict(X).tolist() == [0, 1, 0]
    model.lambdas_[:] = [[6.0], [1.0]]
    assert model.predict(X).tolist() == [1, 0, 1]
