"""Stored and distributed series give the results of the same rows in memory."""

import os
import pickle
import signal
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import zarr
from conftest import start_cluster

import regimix as rx
from regimix.engines import Threads
from regimix.models.likelihood import Likelihood
from regimix.models.passes import Passes
from regimix.stored import as_stored, shares

N = 60_000
QUICK = rx.HMM(rx.Poisson([1, 4, 9]), [[0.9, 0.07, 0.03], [0.1, 0.8, 0.1], [0.05, 0.15, 0.8]])
# This one never forgets its phase, so its seams need transfer matrices.
PERIODIC = rx.HMM(rx.Poisson([3, 3.001]), [[0, 1], [1, 0]], initial=[0.3, 0.7])
TWO = rx.HMM(rx.Poisson([1, 5]), [[0.95, 0.05], [0.2, 0.8]])
PARTITIONS = {
    "one": (N,),
    "even": (N // 8,) * 8,
    "ragged": (1, 0, 511, 512, 20_001, 3, 4096, 4097, 30_778, 1),
    "tiny": (1500,) * 40,
}


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    monkeypatch.setattr(shares, "SHARE_CELLS", 9000)
    monkeypatch.setattr(shares, "MOST_LOADED", 20_000)


def counts(model=QUICK, gaps=False):
    y = model.simulate(N, seed=1)[0]
    return np.where(np.arange(N) % 5000 < 40, np.nan, y) if gaps else y


def ids():
    """Sequences that end at, beside and far from the edges of partitions."""
    return np.searchsorted([1, 7499, 7500, 7501, 15_000, 15_512, 52_000], np.arange(N), "right")


def assert_same_fit(fit, local):
    assert fit.converged
    assert (fit.n, fit.cov_type, fit.notes) == (local.n, local.cov_type, local.notes)
    assert fit.loglik == pytest.approx(local.loglik, rel=1e-11)
    pd.testing.assert_frame_equal(fit.table(), local.table(), rtol=1e-4)


def assert_same_states(model, stored, y, stored_ids=None, ids=None):
    for block in (None, 7, 2500):
        expected = model.loglik(y, block=block, sequences=ids)
        found = model.loglik(stored, block=block, sequences=stored_ids)
        assert found == pytest.approx(expected, rel=1e-12)
    for method in (model.filter, model.smooth, model.decode):
        found = np.asarray(method(stored, sequences=stored_ids))
        np.testing.assert_allclose(found, method(y, sequences=ids), atol=1e-9)


@pytest.mark.parametrize("partitions", PARTITIONS.values(), ids=PARTITIONS)
@pytest.mark.parametrize("model", [QUICK, PERIODIC], ids=["guessed", "scanned"])
@pytest.mark.parametrize("many", [False, True], ids=["one sequence", "many"])
def test_any_partitioning_gives_the_result_in_memory(model, partitions, many):
    y, own = counts(model, gaps=many), ids() if many else None
    lazy_ids = da.from_array(own, 7777) if many else None
    assert_same_states(model, da.from_array(y, (partitions,)), y, lazy_ids, own)


def test_a_streamed_likelihood_is_that_of_a_plain_recursion():
    from scipy.stats import poisson

    y, predicted, expected = counts(), QUICK.initial, 0.0
    for density in poisson.pmf(y[:, None], QUICK.emission.rate):
        expected += np.log(predicted @ density)
        predicted = predicted * density @ QUICK.transition / (predicted @ density)
    assert QUICK.loglik(zarr.array(y.astype("u1"), chunks=5000)) == pytest.approx(
        expected, rel=1e-11
    )


@pytest.mark.parametrize("model", [QUICK, PERIODIC], ids=["guessed", "scanned"])
def test_workers_give_the_local_states(cluster, model):
    y = counts(model, gaps=True)
    lazy = da.from_array(y, (PARTITIONS["ragged"],))
    assert_same_states(model, lazy, y, da.from_array(ids(), 7500), ids())
    assert model.decode(lazy).chunks == lazy.chunks  # so that it can join a frame as a column


@pytest.mark.parametrize(
    "options",
    [{}, {"block": 30}, {"cov_type": "sandwich"}, {"start": TWO}, {"block": "auto"}],
    ids=["exact", "split", "sandwich", "start", "auto"],
)
def test_workers_give_the_local_fit(cluster, options, monkeypatch):
    if options.get("block") == "auto":  # it simulates the like of the data
        monkeypatch.setattr(shares, "MOST_LOADED", N)
    y = counts(TWO)
    fit = rx.fit_hmm(da.from_array(y, (PARTITIONS["ragged"],)), "poisson", 2, **options)
    local = rx.fit_hmm(y, "poisson", 2, **options)
    assert_same_fit(fit, local)
    assert (fit.decode().compute() == local.decode()).all()
    assert pickle.loads(pickle.dumps(fit)).stream().loglik == pytest.approx(local.stream().loglik)


def test_a_killed_worker_changes_nothing():
    y, killed = counts(TWO), []
    workers, client = start_cluster()

    def kill(task, share):
        if task.startswith("Refining") and not killed:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)

    with workers, client, client.as_current():
        fit = rx.fit_hmm(da.from_array(y, 7000), "poisson", 2, progress=kill)
        assert killed
        assert_same_fit(fit, rx.fit_hmm(y, "poisson", 2))
    with pytest.raises(ValueError, match=r"cluster .* has closed"):
        fit.forecast()


def table():
    """A label that a thinned sample misses, gaps, and an exposure for each row."""
    rng, states = np.random.default_rng(2), TWO.simulate(N, seed=2)[1]
    exposure = rng.uniform(0.5, 2, N)
    label = np.where(rng.random(N) < 0.2 + 0.6 * states, "b", "a").astype(object)
    label[[40_001, 40_002, 50_003]], label[7] = "rare", None
    size = rng.gamma(3 + 5 * states)
    size[100:200] = np.nan
    count = rng.poisson(np.array([1, 5])[states] * exposure).astype("i2")
    return pd.DataFrame({"count": count, "label": label, "size": size, "t": exposure, "id": ids()})


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")  # the rare label lies on a boundary
@pytest.mark.parametrize("source", ["parquet", "dask"])
def test_a_table_with_several_families(source, tmp_path, request):
    frame, family = table(), {"count": "poisson", "label": "categorical", "size": "gamma"}
    if source == "parquet":
        frame.to_parquet(tmp_path / "rows.parquet", row_group_size=7000)
        stored = rx.scan(tmp_path / "rows.parquet")
    else:
        request.getfixturevalue("cluster")
        stored = dd.from_pandas(frame, npartitions=7)
    fit, local = (
        rx.fit_hmm(y, family, 2, sequences=y["id"], exposure=y["t"]) for y in (stored, frame)
    )
    assert fit.loglik == pytest.approx(local.loglik, rel=1e-10)
    pd.testing.assert_series_equal(fit.se, local.se, rtol=1e-3)
    assert (fit.n, fit.sizes, fit.columns) == (local.n, local.sizes, local.columns)
    assert fit.sequence_column == "id"
    found = local.filter(stored, exposure=stored["t"])  # the fit's column of ids counts by default
    np.testing.assert_allclose(np.asarray(found), local.filter(), atol=1e-9)


def test_a_memory_map_is_streamed_and_still_does_everything(tmp_path):
    y = counts(TWO)
    np.save(tmp_path / "y.npy", y.astype("u1"))
    mapped = np.load(tmp_path / "y.npy", mmap_mode="r")
    fit, local = (rx.fit_hmm(data, "poisson", 2, exposure=2.0) for data in (mapped, y))
    assert_same_fit(fit, local)
    assert fit.sizes == {"exposure": 2.0}
    np.testing.assert_allclose(fit.residuals(), local.residuals(), atol=1e-4)
    pd.testing.assert_frame_equal(fit.regimes(), local.regimes())
    pd.testing.assert_frame_equal(fit.forecast(3), local.forecast(3), rtol=1e-4)
    mixed = np.arange(N) % 3
    assert TWO.loglik(mapped, sequences=mixed) == TWO.loglik(y, sequences=mixed)
    assert rx.plots.regimes(fit) is not None
    assert (pickle.loads(pickle.dumps(fit)).decode() == local.decode()).all()
    with pytest.raises(ValueError, match="would change the input"):
        fit.decode(out=tmp_path / "y.npy")
    (tmp_path / "y.npy").unlink()  # the map outlives its file
    assert (fit.decode() == local.decode()).all()


def test_memory_is_for_a_share_and_not_for_the_series(tmp_path, monkeypatch):
    monkeypatch.setattr(shares, "SHARE_CELLS", 1 << 17)

    def peak(repeats):
        stored = zarr.array(np.tile(counts(TWO).astype("u1"), repeats), chunks=1 << 17)
        tracemalloc.start()
        rx.fit_hmm(stored, "poisson", 2, threads=1).smooth(out=tmp_path / "p.npy", threads=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    _, short, long = map(peak, (200, 30, 200))  # the first compiles, and makes scratch memory
    assert long - short < 0.25 * 170 * N  # well under a byte for each further row


@pytest.mark.parametrize("suffix", ["npy", "zarr", "parquet"])
@pytest.mark.parametrize("stored", [True, False])
def test_states_are_written_to_disk(tmp_path, suffix, stored):
    y = counts()
    for method in (QUICK.decode, QUICK.smooth):
        path = tmp_path / f"{method.__name__}.{suffix}"
        method(zarr.array(y, chunks=9000) if stored else y, out=path)
        read = {"npy": np.load, "zarr": zarr.load, "parquet": pd.read_parquet}[suffix]
        np.testing.assert_allclose(np.squeeze(np.asarray(read(str(path)))), method(y), atol=1e-9)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_bad_value_is_named_by_its_row(on_cluster, request):
    if on_cluster:
        request.getfixturevalue("cluster")
    y = counts()
    y[41_234] = -2
    with pytest.raises(ValueError, match="is -2 in row 41235, but Poisson"):
        rx.fit_hmm(da.from_array(y, 7000), "poisson", 2)
    y[:], y[41_234] = 0, 3
    with pytest.raises(ValueError, match="row 41235 has probability 0"):
        rx.HMM(rx.Poisson([0, 0]), TWO.transition).decode(da.from_array(y, 7000))


def test_what_cannot_be_streamed_is_refused_past_the_limit():
    y, days = counts(), pd.date_range("1900", periods=N + 1, name="day")
    lazy = da.from_array(y, 7000)
    for apart in (np.arange(N) % 2, np.arange(N) // 25_000 % 2):
        with pytest.raises(ValueError, match="Store each sequence's rows together"):
            QUICK.loglik(lazy, sequences=apart)
    with pytest.raises(ValueError, match="residual needs all the rows in memory"):
        QUICK.residuals(lazy)
    with pytest.raises(ValueError, match="formulas needs all the rows"):
        rx.fit_hmm(lazy, "poisson", 2, data={"x": y}, formulas={"rate": "~ x"})
    even, skipping = (dd.from_pandas(pd.Series(y, days.delete(k)), 6) for k in (N, 30_000))
    assert (
        QUICK.loglik(even) == QUICK.loglik(skipping, time=False) == pytest.approx(QUICK.loglik(y))
    )
    with pytest.raises(ValueError, match="a row for every step"):
        QUICK.loglik(skipping)


def test_stored_dates_keep_the_step_of_the_fit(tmp_path):
    y = pd.Series(counts(TWO)[:600], pd.date_range("2000", periods=600), name="count")
    y[::2].to_frame().to_parquet(path := tmp_path / "alternate.parquet")
    fit = rx.fit_hmm(y, "poisson", 2)
    np.testing.assert_allclose(fit.smooth(path), fit.smooth(y[::2]))


def test_a_few_stored_rows_are_loaded():
    y = rx.datasets.earthquakes().to_numpy()
    fit = rx.fit_hmm(da.from_array(y, 10), "poisson", 2)
    assert_same_fit(fit, rx.fit_hmm(y, "poisson", 2))
    assert fit.smooth().chunks == ((10,) * 10 + (7,), (2,))


def test_a_short_stored_series_is_scored_a_model_at_a_time():
    """Several models at once would each take the whole series in one lane."""
    y, points = counts(TWO)[:30_000], np.tile(TWO.point, (2, 1))
    series = TWO._read(da.from_array(y, 7000), {})
    likelihood = Likelihood(TWO.layout, Passes(series, None, Threads(1)))
    assert likelihood.scores(points)[0] == pytest.approx([TWO.loglik(y)] * 2, rel=1e-12)


@pytest.mark.parametrize("source", ["dask", "npy"])
def test_a_fit_finds_its_ids_and_times_in_stored_tables(source, tmp_path):
    frame = pd.DataFrame({"count": counts(TWO), "id": ids(), "day": np.arange(N)})
    np.save(path := tmp_path / "rows.npy", frame.to_records(index=False))
    stored = rx.scan(path) if source == "npy" else dd.from_pandas(frame, 4)
    roles = {"sequences": stored["id"], "time": stored["day"]}
    fit = rx.fit_hmm(stored, {"count": "poisson"}, 2, **roles)
    assert (fit.sequence_column, fit.time_column) == ("id", "day")
    expected = fit.model.filter(frame, sequences=frame["id"])
    np.testing.assert_allclose(np.asarray(fit.filter(stored)), expected, atol=1e-9)


@pytest.mark.parametrize("names", [[400.5, 401.5], ["x", "x"]], ids=["numbers", "repeated"])
def test_a_dask_frame_may_have_any_column_names(names):
    frame = pd.DataFrame(np.arange(20.0).reshape(10, 2))
    table = as_stored(dd.from_pandas(frame, 2).rename(columns=dict(enumerate(names))))
    table = table if names[0] == names[1] else table[names]
    pd.testing.assert_frame_equal(table.read(slice(None)), frame.set_axis(names, axis=1))


@pytest.mark.parametrize("persisted", [False, True])  # which merges a column's partitions
def test_partitions_that_each_count_from_zero_align_by_position(tmp_path, persisted):
    frame = pd.DataFrame({"count": counts(), "id": ids(), "a": 0, "b": 0})
    frame.to_parquet(tmp_path / "rows.parquet", row_group_size=7000)
    lazy = dd.read_parquet(tmp_path / "rows.parquet", split_row_groups=True)
    y = lazy["count"].persist() if persisted else lazy["count"]
    expected = QUICK.decode(frame["count"], sequences=frame["id"])
    for own in (frame["id"], lazy["id"]):
        states = QUICK.decode(y, sequences=own)
        found = states if persisted else lazy.assign(state=states)["state"]
        np.testing.assert_array_equal(found.compute(), expected)


def test_rows_that_a_cluster_shuffles_are_loaded_through_it(cluster):
    frame = pd.DataFrame({"count": counts()[:200], "day": np.arange(200)})
    with dask.config.set({"dataframe.shuffle.method": "p2p", "scheduler": cluster}):
        lazy = dd.from_pandas(frame[::-1], 2, sort=False).set_index("day", divisions=[0, 50, 199])
        assert QUICK.loglik(lazy["count"]) == pytest.approx(QUICK.loglik(frame["count"]))


def test_a_streamed_fit_is_tested_against_one_with_formulas(tmp_path):
    y, x = counts()[:12_000], np.random.default_rng(3).normal(size=12_000)
    np.save(path := tmp_path / "y.npy", y)
    larger = rx.fit_hmm(y, "poisson", 1, data={"x": x}, formulas={"rate": "~ x"})
    found, expected = (rx.likelihood_ratio(rx.fit_hmm(z, "poisson", 1), larger) for z in (path, y))
    assert found.statistic == pytest.approx(expected.statistic, abs=1e-6)
