"""Whole processes."""

import compileall
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import problems
from harness import Command, Race, command, row, script

import regimix as rx

compileall.compile_dir(Path(rx.__file__).parent, quiet=1)  # as pip did for the peers

# Each peer does the same job or less: one start, and no standard errors.
QUAKES = """
import sys, numpy as np
from hmmlearn.hmm import PoissonHMM
y = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, usecols=[1], dtype=int, ndmin=2)
print(PoissonHMM(2, n_iter=200, random_state=0, implementation="scaling").fit(y).lambdas_)
"""
NORMAL = """
import json, sys, numpy as np, pandas as pd
from hmmlearn.hmm import GaussianHMM
peer = GaussianHMM(2, n_iter=200, random_state=0, implementation="scaling")
"""
SAVED = """
given = json.loads(sys.argv[1])
peer.startprob_, peer.transmat_, peer.means_, peer.covars_ = map(np.array, given)
"""
Y = "y = pd.read_csv(sys.argv[2]).to_numpy()\n"
HMM = f"{NORMAL}print(peer.fit(pd.read_csv(sys.argv[1]).to_numpy()).means_)"
DECODE = f"""{NORMAL}{SAVED}{Y}
table = pd.DataFrame(peer.predict_proba(y)).assign(y=y[:, 0], state=peer.predict(y))
table.to_csv(sys.argv[3], index=False)
"""
FORECAST = f"""{NORMAL}{SAVED}{Y}
law = peer.predict_proba(y)[-1]
print([(law := law @ peer.transmat_) @ peer.means_ for _ in range(30)])
"""
SIMULATE = f"""{NORMAL}{SAVED}peer.n_features = 1
y, states = peer.sample(int(sys.argv[2]))
pd.DataFrame({{"y": y[:, 0], "state": states}}).to_csv(sys.argv[3], index=False)
"""
MIXTURE = """
import sys, pandas as pd
from sklearn.mixture import GaussianMixture
print(GaussianMixture(2, random_state=0).fit(pd.read_csv(sys.argv[1]).to_numpy()).means_)
"""
# No Python package fits an event process. This is an HMM for the gaps' logarithms.
MMPP = f"""{NORMAL}times = pd.read_csv(sys.argv[1]).to_numpy()
print(peer.fit(np.log(np.diff(times, axis=0))).means_)
"""
FIRST_FIT = """
import regimix as rx
print(rx.fit_hmm(rx.datasets.earthquakes(), "poisson", states=2).loglik)
"""
EARTHQUAKES = "hmm", rx.datasets.EARTHQUAKES, "--column=count", "--family=poisson", "--states=2"


@dataclass
class Cold(Command):
    """With no compiled kernels at hand."""

    folder: Path = Path()

    def __call__(self, *launcher):
        self.arguments[1] = f"NUMBA_CACHE_DIR={self.folder / os.urandom(8).hex()}"
        return super().__call__(*launcher)


def shows(text):
    def check(output):
        assert text in output, output

    return check


@row("`regimix --help`")
def usage(rng, folder):
    return Race(command("--help"), check=shows("forecast"))


@row("The earthquake command", ours=command(*EARTHQUAKES))
@row("`import regimix` and the earthquake fit", ours=script(FIRST_FIT))
def earthquakes(rng, folder, ours):
    return Race(ours, {"hmmlearn": script(QUAKES, rx.datasets.EARTHQUAKES)}, shows("-342.318"))


@row("The earthquake command's first run, which compiles")
def cold(rng, folder):
    arguments = ["env", "", *command(*EARTHQUAKES).arguments]
    return Race(Cold(arguments, folder=folder), check=shows("compiling"))


def written(folder, y):
    pd.DataFrame({"y": y}).to_csv(path := folder / "y.csv", index=False)
    return path


def reaches(loglik):
    """A maximum is at least as high as the truth."""

    def check(output):
        fit = json.loads(output.splitlines()[-1])
        assert fit["converged"] and fit["loglik"] >= loglik, output  # noqa: PT018

    return check


@row("`regimix hmm`, 1,000 rows", n=1000)
@row("`regimix hmm`, 3 × 10⁵ rows", n=3 * 10**5)
def hmm(rng, folder, n):
    model = problems.ordinary(rng, 2)
    path = written(folder, y := model.simulate(n, rng)[0])
    ours = command("hmm", path, "--family=normal", "--states=2", "--json")
    return Race(ours, {"hmmlearn": script(HMM, path)}, reaches(model.loglik(y)))


@row("`regimix mixture`, 1,000 rows", n=1000)
@row("`regimix mixture`, 3 × 10⁵ rows", n=3 * 10**5)
def mixture(rng, folder, n):
    source = problems.ordinary(rng, 2)
    path = written(folder, y := rng.permutation(source.simulate(n, rng)[0]))
    truth = rx.Mixture(source.emission, source.initial).loglik(y)
    ours = command("mixture", path, "--family=normal", "--classes=2", "--json")
    return Race(ours, {"scikit-learn": script(MIXTURE, path)}, reaches(truth))


@row("`regimix mmpp`, 1,000 events", n=1000)
@row("`regimix mmpp`, 10⁵ events", n=10**5)
def mmpp(rng, folder, n):
    a, b = rng.uniform(0.05, 0.2, 2)
    model = rx.MMPP(rate=[1, rng.uniform(5, 10)], generator=[[-a, a], [b, -b]])
    path = written(folder, times := model.simulate(n, rng)[0])
    ours = command("mmpp", path, "--states=2", "--json")
    return Race(ours, {"hmmlearn on gaps": script(MMPP, path)}, reaches(model.loglik(times)))


@row("`regimix decode`, 1,000 rows", task="decode", n=1000)
@row("`regimix decode`, 3 × 10⁵ rows", task="decode", n=3 * 10**5)
@row("`regimix forecast`, 1,000 rows", task="forecast", n=1000)
@row("`regimix forecast`, 3 × 10⁵ rows", task="forecast", n=3 * 10**5)
@row("`regimix simulate`, 1,000 rows", task="simulate", n=1000)
@row("`regimix simulate`, 3 × 10⁴ rows", task="simulate", n=3 * 10**4)
def with_saved_fit(rng, folder, task, n):
    y, _ = problems.ordinary(rng, 2).simulate(n, rng)
    fit, path = rx.fit_hmm(pd.Series(y, name="y"), "normal", 2), written(folder, y)
    fit.save(saved := folder / "fit.json")
    model, out = fit.model, folder / "out.csv"
    mean, variance = model.emission.mean[:, None], model.emission.sd[:, None] ** 2
    given = json.dumps([x.tolist() for x in (model.initial, model.transition, mean, variance)])
    arguments, peer, column, expected = {
        "decode": ([path], (DECODE, given, path), "state", fit.decode()),
        "forecast": (
            [path, "--steps=30"],
            (FORECAST, given, path),
            "mean",
            fit.forecast(30)["mean"],
        ),
        "simulate": (["-n", n], (SIMULATE, given, n), "y", model.simulate(n, 0)[0]),
    }[task]
    return Race(
        command(task, saved, *arguments, "--out", out),
        {"hmmlearn": script(*peer, folder / "theirs.csv")},
        lambda _: np.testing.assert_allclose(pd.read_csv(out)[column], expected),
    )
