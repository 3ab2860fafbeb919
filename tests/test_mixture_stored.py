"""Mixtures of stored rows give the results of the same rows in memory."""

import os
import pickle
import signal
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import regimix as rx
from regimix.estimation import stages
from regimix.models.mixture import data as grouped
from regimix.models.mixture import information
from regimix.models.mixture.stored_data import StoredData
from regimix.stored import Stored, shares

N = 9000
CUTS = [0, 0, 1, 3, 700, 700, 2500, 2501, 6100, 8999, N, N]  # tiny, uneven and empty partitions


class Cut(Stored):
    def __init__(self, rows, edges=CUTS):
        self.rows, self.edges = rows, np.array(edges)
        self.width = 1 if rows.ndim == 1 else rows.shape[1]

    def read(self, rows):
        return getattr(self.rows, "iloc", self.rows)[rows]


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    monkeypatch.setattr(shares, "SHARE_CELLS", 2000)
    monkeypatch.setattr(shares, "MOST_LOADED", 4000)
    monkeypatch.setattr(grouped, "SAMPLE_CELLS", 3500)
    monkeypatch.setattr(grouped, "FEWEST_SAMPLED", 3500)


def table(grouping):
    """Two classes, and gaps that fill one share. Groups lie in runs, or scattered."""
    rng = np.random.default_rng(1)
    group = np.arange(N) if grouping is None else np.sort(rng.integers(0, 300, N))
    group = rng.permutation(group) if grouping == "scattered" else group
    kind = (rng.random(N) < 0.4)[group]
    gap = 4.0 if grouping is None else 0.8
    size = rng.integers(5, 30, N)
    frame = pd.DataFrame(
        {
            "x": gap * kind + rng.standard_t(5, N) + 0.2 * rng.normal(size=N)[group],
            "z": rng.normal(size=N) - gap * kind,
            "count": rng.poisson(size * (1 + gap / 8 * kind)),
            "hits": rng.binomial(size, 0.2 + gap / 10 * kind),
            "colour": np.where(rng.random(N) < 0.3 + 0.4 * kind, "red", "blue"),
        }
    )
    frame.loc[8001, "colour"] = "rare"
    frame.loc[(rng.random(N) < 0.02) | ((frame.index >= 3) & (frame.index < 700))] = np.nan
    frame.loc[rng.random(N) < 0.05, "z"] = np.nan
    label = np.where(group % 10 == 0, np.where(kind, "high", "low"), None)
    return frame.assign(size=size, label=label, group=[f"g{n}" for n in group])


CASES = {
    "default": (["x", "z"], None, {}),
    "labelled default": (["x", "z"], None, {"labels": "label"}),
    "mvnormal": (["x", "z"], "mvnormal", {}),
    "student": ("x", "student", {}),
    "labelled student": ("x", "student", {"labels": "label"}),
    "poisson": ("count", "poisson", {"exposure": "size"}),
    "binomial": ("hits", "binomial", {"trials": "size"}),
    "mixed": (["x", "colour", "z"], {"z": "normal", "colour": "categorical"}, {}),
}


def arguments(case, grouping, store=lambda rows: rows):
    columns, family, options = CASES[case]
    frame, options = table(grouping), options | ({"groups": "group"} if grouping else {})
    options = {name: store(frame[column]) for name, column in options.items()}
    return {"y": store(frame[columns]), "family": family, "classes": 2, **options}


def assert_same(fit, expected):
    assert isinstance(fit.data, StoredData)
    assert fit.loglik == pytest.approx(expected.loglik, rel=1e-9)
    assert (fit.n, fit.n_groups, fit.notes) == (expected.n, expected.n_groups, expected.notes)
    assert (fit.sizes, fit.group_column) == (expected.sizes, expected.group_column)
    np.testing.assert_allclose(fit.params, expected.params, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(fit.se, expected.se, rtol=2e-3)
    close = {"rtol": 1e-2, "atol": 1e-3}
    pd.testing.assert_frame_equal(fit.posterior, expected.posterior, **close)
    pd.testing.assert_frame_equal(fit.groups, expected.groups, **close)
    if expected.labels is not None:
        pd.testing.assert_series_equal(fit.labels, expected.labels)


@pytest.mark.filterwarnings("ignore:.*boundary:regimix.FitWarning")
@pytest.mark.parametrize("grouping", [None, "runs", "scattered"])
@pytest.mark.parametrize("case", CASES)
def test_the_fit_is_that_in_memory(case, grouping):
    fit = rx.fit_mixture(**arguments(case, grouping, Cut))
    assert_same(fit, rx.fit_mixture(**arguments(case, grouping)))


@pytest.mark.parametrize(
    ("case", "grouping"),
    [("labelled default", "scattered"), ("labelled student", None), ("poisson", "runs")],
)
def test_dask_frames_on_a_cluster(case, grouping, cluster):
    import dask.dataframe as dd

    def lazy(rows):
        return dd.from_map(lambda a, b: rows.iloc[a:b], cuts[:-1], cuts[1:], meta=rows.iloc[:0])

    cuts = [0, 0, 3, 700, 6100, N]
    fit = rx.fit_mixture(**arguments(case, grouping, lazy))
    assert fit.data.source.engine.client is cluster
    assert_same(fit, rx.fit_mixture(**arguments(case, grouping)))


def test_a_worker_may_die_in_mid_fit(cluster, monkeypatch):
    import dask.array as da

    def kill_one(task, share):
        if share > 0 and (holders := [w for w, keys in cluster.has_what().items() if keys]):
            killed.append(cluster.submit(os.getpid, workers=holders[:1], pure=False).result())
            os.kill(killed[-1], signal.SIGKILL)

    monkeypatch.setattr(shares, "SHARE_CELLS", 6000)
    frame, killed = table("scattered"), []
    x, groups = frame["x"].to_numpy(), frame["group"].factorize()[0]
    start = rx.Mixture(rx.Student([0, 0.8], [1, 1], [5, 5]), [0.6, 0.4])
    fit = rx.fit_mixture(da.from_array(x, 3000), groups=groups, start=start, progress=kill_one)
    assert_same(fit, rx.fit_mixture(x, groups=groups, start=start))
    assert len(killed) == 1
    cluster.wait_for_workers(2)


@pytest.mark.parametrize("grouping", [None, "scattered"])
def test_a_model_reads_stored_rows(grouping):
    frame = table(grouping)
    x, groups = frame["x"].to_numpy(), grouping and frame["group"]
    model = rx.Mixture(rx.Student([0.0, 1.0], [1.0, 1.5], [5.0, 3.0]), [0.3, 0.7])
    densities = np.nan_to_num(stats.t.logpdf(x[:, None], [5, 3], [0, 1], [1, 1.5]))
    joint = pd.DataFrame(densities).groupby(frame["group"] if grouping else frame.index).sum()
    joint += np.log(model.weights)
    stored = {"y": Cut(x), "groups": grouping and Cut(groups)}
    assert model.loglik(**stored) == pytest.approx(
        special.logsumexp(joint, axis=1).sum(), rel=1e-12
    )
    np.testing.assert_allclose(
        model.posterior(**stored), special.softmax(joint, axis=1), atol=1e-10
    )
    pd.testing.assert_frame_equal(model.classify(**stored), model.classify(x, groups=groups))


@pytest.mark.parametrize("family", [None, "poisson"])
def test_statistics_of_stored_rows(family):
    frame = table("scattered")
    y = frame["count" if family else ["x", "z"]]
    groups = frame["group"].astype(pd.CategoricalDtype(frame["group"].unique()))
    ours = rx.GroupStatistics.of(Cut(y), Cut(groups), family)
    expected = rx.GroupStatistics.of(y, groups, family)
    pd.testing.assert_index_equal(ours.ids, expected.ids)
    assert (ours.columns, ours.family) == (expected.columns, expected.family)
    for name in ("count", "mean", "scatter"):
        np.testing.assert_allclose(getattr(ours, name), getattr(expected, name), atol=1e-9)


@pytest.mark.parametrize(
    ("case", "grouping"), [("student", None), ("student", "runs"), ("binomial", "runs")]
)
@pytest.mark.parametrize("is_drawn", [False, True])
def test_the_other_kinds_of_standard_error(case, grouping, is_drawn, monkeypatch):
    cov_type = "expected" if is_drawn else "observed" if grouping else "sandwich"
    monkeypatch.setattr(information, "_MOST_DRAWS", 1 << 18)
    monkeypatch.setattr(shares, "MOST_LOADED", N)
    fit = rx.fit_mixture(**arguments(case, grouping, Cut), cov_type=cov_type)
    expected = rx.fit_mixture(**arguments(case, grouping), cov_type=cov_type)
    np.testing.assert_allclose(fit.se, expected.se, rtol=0.05 if cov_type == "expected" else 2e-3)


@pytest.mark.parametrize("grouping", [None, "runs"])
def test_a_memory_map_does_all_that_an_array_does(grouping, tmp_path):
    frame = table(grouping)
    np.save(tmp_path / "x.npy", x := frame["x"].to_numpy())
    mapped, groups = np.load(tmp_path / "x.npy", mmap_mode="r"), grouping and frame["group"]
    family = "student" if grouping else "normal"  # neither has statistics to go by
    fit, expected = (rx.fit_mixture(y, family, 2, groups=groups) for y in (mapped, x))
    assert_same(fit, expected)
    for how in ({"method": "profile"}, {"method": "bootstrap", "draws": 48}):
        ours, theirs = fit.conf_int(0.5, **how), expected.conf_int(0.5, **how)
        assert (abs(ours - theirs).max(axis=1) < expected.se).all()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).posterior, fit.posterior)
    rx.plots.densities(fit)
    plt.close("all")
    named = {"groups": groups, "labels": {"g0": "a", "g299": "b"} if grouping else {0: "a", 1: "b"}}
    fit, expected = (rx.fit_mixture(y, family, **named) for y in (mapped, x))
    pd.testing.assert_frame_equal(fit.posterior, expected.posterior, atol=1e-3)
    more = {"groups": groups, "formulas": {"mean": "~ size"}, "data": frame}
    fit, expected = (rx.fit_mixture(y, "normal", 2, **more) for y in (mapped, x))
    assert fit.loglik == pytest.approx(expected.loglik, rel=1e-12)


def test_work_that_needs_all_the_rows_is_refused():
    frame = table(None)
    x = Cut(frame["x"])
    with pytest.raises(ValueError, match=r"A formula needs all the rows.*leave out `formulas`"):
        rx.fit_mixture(x, "normal", 2, formulas={"mean": "~ size"}, data=frame)
    with pytest.raises(ValueError, match="Label fewer rows"):
        rx.fit_mixture(x, "normal", labels=Cut(frame["size"] % 2))
    fit = rx.fit_mixture(x, "normal", 2)
    with pytest.raises(ValueError, match='method="wald" or "profile"'):
        fit.conf_int(method="bootstrap")
    with pytest.raises(ValueError, match="Fit a part of the rows"):
        rx.plots.densities(fit)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("count", -1, "is -1 in row 7002"),
        ("group", None, "id is missing in row 7002"),
        ("label", "high", 'labelled "low" in row .*, and also "high"'),
    ],
)
def test_errors_name_the_row_among_all(column, value, message):
    frame = table("scattered").assign(label="low")
    frame.loc[7001, column] = value
    frame.loc[7002:, "label"] = None
    stored = {name: Cut(frame[name[:-1]]) for name in ("groups", "labels")}
    with pytest.raises(ValueError, match=message):
        rx.fit_mixture(Cut(frame["count"]), "poisson", 2, **stored)


@pytest.mark.parametrize(
    ("family", "has_groups"), [("normal", False), ("normal", True), ("student", True)]
)
def test_memory_does_not_grow_with_the_rows(family, has_groups, monkeypatch):
    monkeypatch.setattr(shares, "SHARE_CELLS", 20_000)
    monkeypatch.setattr(stages, "_GROWTH", 2)  # so that samples reach their full size soon
    rng, peaks = np.random.default_rng(0), []
    emission = {"normal": rx.Normal([0, 5], [1, 1]), "student": rx.Student([0, 5], [1, 1], [9, 9])}
    model = rx.Mixture(emission[family], [0.5, 0.5])
    # NumPy draws a sample by shuffling all positions, unless they are 50 times as many.
    fewer, more = (120_000, 300_000) if has_groups else (450_000, 900_000)
    # The first compiles. A cluster's threads are traced too, so the least of three tries counts.
    for n in (40_000, fewer, more, more, more):
        x, groups, _ = model.simulate([n // 200] * 200 if has_groups else n, rng)
        y, groups = Cut(x, edges := range(0, n + 1, 20_000)), Cut(groups, edges)
        tracemalloc.start()
        rx.fit_mixture(y, start=model, groups=groups if has_groups else None, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert min(peaks[2:]) - peaks[1] < 2 / 3 * (more - fewer)  # bytes
