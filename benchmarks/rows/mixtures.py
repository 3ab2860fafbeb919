"""Mixtures.

Our fits search for the best maximum and give standard errors. Each peer climbs from one start at
its default tolerance, and gives none.
"""

from functools import partial

import numpy as np
import pandas as pd
import rscript
from harness import Race, command, row, script
from scipy import special, stats
from sklearn.mixture import GaussianMixture
from sklearn.semi_supervised import SelfTrainingClassifier

import regimix as rx

FLEXMIX = """
d <- read.csv(given[1]); y <- as.matrix(d[, -1]); formula <- as.formula(given[2]); set.seed(0)
model <- eval(parse(text = given[3]))
work <- function() flexmix(formula, data = d, k = as.integer(given[4]), model = model)
"""

SCRIPT = """
import sys, pandas as pd
from sklearn.mixture import GaussianMixture
means = pd.read_csv(sys.argv[1]).groupby("field").mean()
posterior = GaussianMixture(4, covariance_type="tied").fit(means).predict_proba(means)
pd.DataFrame(posterior, means.index).to_csv(sys.argv[2])
"""


def normal(rng, n_classes, d):
    """Classes with covariances of their own."""
    if d == 1:
        emission = rx.Normal(
            rng.uniform(4, 5, n_classes).cumsum(), rng.uniform(0.7, 1.3, n_classes)
        )
    else:
        roots = rng.normal(size=(n_classes, d, 2 * d)) / np.sqrt(2 * d)
        emission = rx.MVNormal(rng.normal(0, 3, (n_classes, d)), roots @ roots.mT)
    return rx.Mixture(emission, rng.dirichlet([10] * n_classes))


def fields(rng, n_classes, d, n_fields, effect=True):
    """The model, and fields of 1 to 399 pixels: their values, ids and classes."""
    model = normal(rng, n_classes, d)
    if effect:
        mean, cov = model.emission.mean, model.emission.cov
        model = rx.Mixture(rx.FieldEffect(mean, cov[0], cov[1]), model.weights)
    return model, *model.simulate(rng.integers(1, 400, n_fields), rng)


def no_lower_than(truth, y, groups=None):
    def check(fit):
        assert fit.converged
        assert fit.loglik > truth.loglik(y, groups=groups)

    return check


def scikit_learn(y, n_classes, covariance="full"):
    peer = GaussianMixture(n_classes, covariance_type=covariance, random_state=0)
    return peer.fit(np.reshape(y, (len(y), -1)))


def on_means(y, groups, n_classes):
    return scikit_learn(pd.DataFrame(y).groupby(groups).mean().dropna(), n_classes, "tied")


def flexmix(folder, y, groups, model, n_classes):
    pd.DataFrame(y, pd.Index(groups, name="group")).to_csv(path := folder / "rows.csv")
    formula = "y ~ 1" + " | group" * bool(groups[-1] < len(y) - 1)
    return rscript.call("flexmix", FLEXMIX, path, formula, model, n_classes)


@row("100 rows, 2 classes", n=100, n_classes=2, d=1)
@row("5,000 rows, 2 columns, 3 classes", n=5000, n_classes=3, d=2)
@row("10⁵ rows, 30 columns, 4 classes", n=10**5, n_classes=4, d=30)
@row("10⁶ rows, 3 classes", n=10**6, n_classes=3, d=1)
@row("10⁶ rows, 6 columns, 8 classes", n=10**6, n_classes=8, d=6)
def single_rows(rng, folder, n, n_classes, d):
    truth = normal(rng, n_classes, d)
    y = truth.simulate(n, rng)[0]
    peers = {"scikit-learn": partial(scikit_learn, y, n_classes)}
    return Race(partial(rx.fit_mixture, y, classes=n_classes), peers, no_lower_than(truth, y))


@row("1 to 5 classes by BIC, 20,000 rows, 2 columns")
def by_bic(rng, folder):
    truth = normal(rng, 3, 2)
    y = truth.simulate(20_000, rng)[0]
    peers = {"scikit-learn": lambda: [scikit_learn(y, r).bic(y) for r in range(1, 6)]}
    return Race(partial(rx.fit_mixture, y, classes=range(1, 6)), peers, no_lower_than(truth, y))


@row("200 fields, 6 bands, 4 classes", n=200, n_classes=4, family=None)
@row("10,000 fields, 2 × 10⁶ pixels, 6 bands, 8 classes", n=10_000, n_classes=8, family=None)
@row('The same with `"mvnormal"`', n=10_000, n_classes=8, family="mvnormal")
@row("The same with clouds over 5% of bands", n=10_000, n_classes=8, family=None, clouds=0.05)
def grouped(rng, folder, n, n_classes, family, clouds=0.0):
    truth, y, groups, _ = fields(rng, n_classes, 6, n, effect=family is None)
    y[(rng.random((n, 6)) < clouds)[groups]] = np.nan
    peers = {"scikit-learn on the fields' means": partial(on_means, y, groups, n_classes)}
    ours = partial(rx.fit_mixture, y, family, n_classes, groups=groups)
    return Race(ours, peers, no_lower_than(truth, y, groups))


@row('`"mvnormal"`, 300 fields, against the same model', n=300)
def same_model(rng, folder, n):
    truth, y, groups, _ = fields(rng, 4, 6, n, effect=False)
    peers = flexmix(folder, y, groups, "FLXMCmvnorm(diagonal = FALSE)", 4)
    peers["scikit-learn on the pixels"] = partial(scikit_learn, y, 4)
    ours = partial(rx.fit_mixture, y, "mvnormal", 4, groups=groups)
    return Race(ours, peers, no_lower_than(truth, y, groups))


@row("2,000 fields, a tenth of them labelled, cross-validated")
def labelled(rng, folder):
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    _, y, groups, classes = fields(rng, 4, 6, 2000)
    known = rng.random(len(classes)) < 0.1

    def peer():
        calibrated = CalibratedClassifierCV(LinearDiscriminantAnalysis("lsqr", shrinkage="auto"))
        means = pd.DataFrame(y).groupby(groups).mean().to_numpy()
        return SelfTrainingClassifier(calibrated).fit(means, np.where(known, classes, -1))

    def check(fit):
        theirs = peer().transduction_ == classes
        assert (fit.groups["class"] == classes).mean() > theirs.mean() - 0.02

    labels = dict(zip(np.flatnonzero(known), classes[known], strict=True))
    ours = partial(rx.fit_mixture, y, groups=groups, labels=labels)
    return Race(ours, {"scikit-learn's self-training": peer}, check)


@row("200 counts, 2 classes", n=200, size=1)
@row("10⁵ counts, 2 classes", n=10**5, size=1)
@row("20,000 counts in groups of 10", n=2000, size=10)
def counts(rng, folder, n, size):
    truth = rx.Mixture(rx.Poisson(rng.uniform(2, 3) * np.array([1, 4])), rng.dirichlet([10] * 2))
    y, groups, _ = truth.simulate([size] * n, rng)
    peers, groups = flexmix(folder, y, groups, "FLXMCmvpois()", 2), groups if size > 1 else None
    ours = partial(rx.fit_mixture, y, "poisson", 2, groups=groups)
    return Race(ours, peers, no_lower_than(truth, y, groups))


@row("Student's t, 10⁶ rows, against a normal mixture", size=1)
@row("Student's t, 10⁶ rows in groups of 200, likewise", size=200)
def student(rng, folder, size):
    emission = rx.Student([0, 4 / size**0.5], [1, 1], rng.uniform(4, 8, 2))
    truth = rx.Mixture(emission, rng.dirichlet([10] * 2))
    y, groups, _ = truth.simulate([size] * (10**6 // size), rng)
    groups = groups if size > 1 else None
    ours = partial(rx.fit_mixture, y, "student", 2, groups=groups)
    peers = {"scikit-learn on the rows": partial(scikit_learn, y, 2)}
    return Race(ours, peers, no_lower_than(truth, y, groups))


@row("10⁷ counts in groups of 200, from disk")
def from_disk(rng, folder):
    truth = rx.Mixture(rx.Poisson(rng.uniform(2, 3) * np.array([1, 1.2])), rng.dirichlet([10] * 2))
    y, groups, _ = truth.simulate([200] * 50_000, rng)
    np.save(folder / "y.npy", y), np.save(folder / "groups.npy", groups)
    check = no_lower_than(truth, y, groups)
    y, groups = (np.load(folder / name, mmap_mode="r") for name in ("y.npy", "groups.npy"))
    peers = {"scikit-learn on the groups' means": partial(on_means, y, groups, 2)}
    return Race(partial(rx.fit_mixture, y, "poisson", 2, groups=groups), peers, check)


@row("`GroupStatistics.of`, 2 × 10⁶ pixels, 6 bands", shuffled=False)
@row("The same, shuffled", shuffled=True)
def statistics(rng, folder, shuffled):
    _, y, groups, _ = fields(rng, 4, 6, 10_000)
    order = rng.permutation(len(y)) if shuffled else slice(None)
    y, groups = y[order], groups[order]

    def peer():
        by_field = pd.DataFrame(y).groupby(groups)
        return by_field.mean(), by_field.var(ddof=0)

    def check(ours):
        variance = ours.scatter.diagonal(axis1=1, axis2=2) / ours.count[:, None]
        np.testing.assert_allclose([ours.mean, variance], peer(), atol=1e-9)

    ours = partial(rx.GroupStatistics.of, y, groups)
    return Race(ours, {"pandas, without covariances": peer}, check)


@row("`posterior`, 100 rows, 6 columns, 8 classes", n=100, method="posterior")
@row("`posterior`, 10⁶ rows", n=10**6, method="posterior")
@row("`classify`, 10⁶ rows, with outlier scores", n=10**6, method="classify")
def new_rows(rng, folder, n, method):
    peer = scikit_learn(normal(rng, 8, 6).simulate(2000, rng)[0], 8)
    model = rx.Mixture(rx.MVNormal(peer.means_, peer.covariances_), peer.weights_)
    y = model.simulate(n, rng)[0]

    def check(table):
        ours = table["probability"] if method == "classify" else table.max(axis=1)
        np.testing.assert_allclose(ours[:1000], peer.predict_proba(y[:1000]).max(axis=1))

    peers = {"scikit-learn": partial(peer.predict_proba, y)}
    return Race(partial(getattr(model, method), y), peers, check)


@row("`classify`, 2 × 10⁶ counts in groups of 200")
def new_counts(rng, folder):
    rates, weights = rng.uniform(2, 3) * np.array([1, 1.2]), rng.dirichlet([10] * 2)
    model = rx.Mixture(rx.Poisson(rates), weights)
    y, groups, _ = model.simulate([200] * 10_000, rng)

    def peer():
        joint = pd.DataFrame(stats.poisson.logpmf(y[:, None], rates)).groupby(groups).sum()
        return special.softmax(joint + np.log(weights), axis=1).max(axis=1)

    def check(table):
        np.testing.assert_allclose(table["probability"], peer())

    return Race(partial(model.classify, y, groups=groups), {"SciPy and pandas": peer}, check)


@row("`regimix mixture --out`, 500 fields, as a whole process")
def whole_process(rng, folder):
    _, y, groups, classes = fields(rng, 4, 3, 500)
    path, out = folder / "pixels.csv", folder / "fields.csv"
    pd.DataFrame(y.round(3), pd.Index(groups, name="field"), list("rgb")).to_csv(path)
    options = [
        "--column",
        "r",
        "--column",
        "g",
        "--column",
        "b",
        "--group",
        "field",
        "--classes",
        "4",
    ]

    def check(text):
        assert "converged" in text
        assert len(pd.read_csv(out)) == len(classes)

    peers = {"a scikit-learn script": script(SCRIPT, path, folder / "theirs.csv")}
    return Race(command("mixture", path, *options, "--out", out), peers, check)
