"""Stored sources and results, against the arrays and frames that they were made from."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import zarr
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from regimix.engines import Threads
from regimix.stored import Shares, as_stored, parquet, scan, write

N = 1000
MATRIX = np.random.default_rng(1).integers(0, 99, (N, 3), dtype=np.int16)
FRAME = pd.DataFrame(MATRIX, columns=list("abc"))
RUNS = [slice(None), slice(0, 1), slice(63, 65), slice(64, 128), slice(990, 2000), slice(N, N)]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def npy(array, name="y.npy"):
    np.save(name, array)
    return name


def mapped(array, mode="r"):
    return np.load(npy(array), mmap_mode=mode)


def zarred(array, store="y.zarr", **options):
    return zarr.create_array(store, data=array, chunks=(64, *(2,) * (array.ndim - 1)), **options)


def group():
    for name in "abc":
        zarred(FRAME[name].to_numpy(), name=name)
    return "y.zarr"


def file(frame=FRAME, name="y.parquet"):
    frame.to_parquet(name, row_group_size=64)
    return name


def folder():
    Path("parts").mkdir()
    for i in range(13):
        file(FRAME[100 * i // 2 : N if i == 12 else 100 * (i + 1) // 2], f"parts/part.{i}.parquet")
    file(FRAME[:0], "parts/part.13.parquet")
    Path("parts/_SUCCESS").touch()
    return "parts"


def changed_in_memory():
    array = mapped(0 * MATRIX, "c")
    array[:] = MATRIX
    return array


def replaced_on_disk():
    array = mapped(MATRIX)
    os.replace(npy(0 * MATRIX, "other.npy"), "y.npy")
    return array


def with_rows_to_drop():
    return np.insert(MATRIX, [5] * 200, -1, axis=0)


SOURCES = {
    "npy": lambda: npy(MATRIX),
    "by columns": lambda: npy(np.asfortranarray(MATRIX)),
    "big-endian": lambda: npy(MATRIX.astype(">i2")),
    "fields": lambda: npy(FRAME.to_records(index=False)),
    "map": lambda: mapped(MATRIX),
    "view": lambda: np.asarray(mapped(np.repeat(MATRIX[::-1], 2, axis=1)))[::-1, 1::2],
    "copy on write": changed_in_memory,
    "replaced": replaced_on_disk,
    "zarr": lambda: zarred(MATRIX),
    "zarr 2": lambda: zarred(MATRIX, zarr_format=2).store.root,
    "zarr in memory": lambda: zarred(MATRIX, {}),
    "zarr group": group,
    "parquet": file,
    "open parquet": lambda: pq.ParquetFile(pa.BufferReader(Path(file()).read_bytes())),
    "folder": folder,
    "data set": lambda: ds.dataset(folder()),
    "dask array": lambda: da.from_array(MATRIX, chunks=(64, 2)),
    "unknown chunks": lambda: (x := da.from_array(with_rows_to_drop(), (64, 3)))[x[:, 0] >= 0],
    "dask frame": lambda: dd.from_pandas(
        pd.DataFrame(with_rows_to_drop(), columns=[*"abc"]), 17
    ).query("a >= 0"),
    "dask parquet": lambda: dd.read_parquet(folder())[["a", "b", "c"]],
}


@pytest.mark.parametrize("kind", SOURCES)
def test_any_rows_come_back_in_their_type(kind):
    table = as_stored(SOURCES[kind]())
    assert (len(table), table.width) == (N, 3)
    for rows in RUNS:
        piece = table.read(rows)
        assert_array_equal(piece, MATRIX[rows], strict=True)
        assert as_stored(piece) is None
    first, _, last = table.names
    assert_array_equal(table[last].read(slice(50, 70)), MATRIX[50:70, 2], strict=True)
    assert_array_equal(table[[last, first]].read(slice(50, 70)), MATRIX[50:70, [2, 0]])


@pytest.mark.parametrize("kind", SOURCES)
def test_workers_get_the_same_rows(kind, cluster):
    shares = Shares.of(SOURCES[kind](), Threads(1))
    assert_array_equal(np.vstack(list(shares.map(lambda share: share.part("y")))), MATRIX)


def test_a_collection_that_is_on_the_cluster_can_be_read_here(cluster):
    for data in (da.from_array(MATRIX, chunks=64), dd.from_pandas(FRAME, 7)):
        table = as_stored(cluster.persist(data))
        assert_array_equal(table.read(slice(50, 200)), MATRIX[50:200])
        assert_array_equal(cluster.compute(table.task(slice(50, 200))).result(), MATRIX[50:200])


def test_data_in_memory_is_not_stored_and_imports_nothing():
    for data in (MATRIX, FRAME, [1, 2], None, 3, mapped(MATRIX).copy(), mapped(MATRIX) + 1):
        assert as_stored(data) is None
    code = "import sys, regimix.stored as s; s.as_stored([1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=os.sep).split()
    assert not {"dask", "zarr", "pyarrow.parquet", "pyarrow.dataset"} & {*loaded}


def test_files_pickle_without_their_rows():
    long = np.arange(200_000)
    pd.DataFrame({"y": long}).to_parquet("y.parquet")
    for data in (mapped(long)[::2], "y.npy", "y.parquet", zarr.create_array("z", data=long)):
        table = as_stored(data)
        packed = pickle.dumps(table)
        assert len(packed) + len(pickle.dumps(table.task(slice(9)))) < 9000
        assert_array_equal(pickle.loads(packed).read(slice(7, 99)), table.read(slice(7, 99)))


def test_a_dask_task_holds_only_its_own_partitions():
    table = as_stored(da.arange(20_000, chunks=10) + 1)
    assert len(table.task(slice(15, 25)).dask) < 12


def test_a_long_row_group_is_decoded_once_in_little_memory(monkeypatch):
    long = np.random.default_rng(2).random(2_000_000)
    pq.write_table(pa.table({"y": long}), "y.parquet", row_group_size=len(long))
    monkeypatch.setattr(parquet, "_BATCH", 1 << 14)
    starts, batches = [], parquet._batches
    monkeypatch.setattr(parquet, "_batches", lambda *a: starts.append(1) or batches(*a))
    table, before = scan("y.parquet")["y"], pa.total_allocated_bytes()
    for first in range(0, len(long), 50_000):
        rows = slice(first, first + 70_000)  # shares overlap
        assert_array_equal(table.read(rows), long[rows])
        assert pa.total_allocated_bytes() - before < long.nbytes / 3
    assert len(starts) == 1
    assert_array_equal(table.read(slice(5, 40_000)), long[5:40_000])


def test_parquet_nulls_keys_and_mixed_types():
    for day, counts in [(10, [None, None]), (9, [1, None]), (2, [3, 4]), (11, [0.5])]:
        Path(f"log/day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"n": counts}), f"log/day={day}/0.parquet")
    expected = pd.DataFrame(
        {"n": [3, 4, 1, None, None, None, 0.5], "day": [2, 2, 9, 9, 10, 10, 11]}
    )
    assert_frame_equal(scan("log").read(slice(None)), expected, check_dtype=False)
    assert_array_equal(scan("log")["day"].read(slice(1, 3)), [2, 9])
    assert_array_equal(scan("log")["n"].read(slice(4, 6)), [np.nan, np.nan], strict=True)
    chosen = ds.dataset(["log/day=9/0.parquet", "log/day=2/0.parquet"])
    assert_array_equal(as_stored(chosen)["n"].read(slice(None)), [1, np.nan, 3, 4])


@pytest.mark.parametrize("name", [None, "day"])
@pytest.mark.parametrize("times", [pd.date_range, pd.period_range])
def test_a_date_index_comes_back_as_the_index(times, name):
    dated = FRAME.set_axis(times("2024-01-01", periods=N, name=name))
    for data in (file(dated), dd.from_pandas(dated, 7)):
        assert_frame_equal(as_stored(data).read(slice(50, 200)), dated[50:200], check_freq=False)


def rewritten(save):
    def change():
        save()
        for path in Path().glob("y.*"):  # the clock may not have ticked since they were written
            os.utime(path, ns=(0, 0))

    return change


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("npy", rewritten(lambda: npy(MATRIX[::-1]))),
        ("map", lambda: npy(MATRIX[:9])),
        ("parquet", rewritten(lambda: file(FRAME[::-1]))),
        ("folder", lambda: file(FRAME, "parts/part.1.parquet")),
        ("zarr", lambda: zarred(MATRIX[::-1], overwrite=True)),
        ("zarr group", lambda: os.remove("y.zarr/b/c/1")),
    ],
)
def test_a_change_between_passes_is_refused(kind, change):
    table = as_stored(SOURCES[kind]())
    table.read(slice(0, 100))
    change()
    with pytest.raises(ValueError, match="changed while it was in use"):
        table.read(slice(0, 100))


def test_a_dask_source_that_changes_is_refused():
    array = zarred(MATRIX)
    table = as_stored(da.from_zarr(array))
    table.read(slice(0, 100))
    array[5, 0] = -1
    with pytest.raises(ValueError, match="changed while it was in use"):
        table.read(slice(0, 100))


def test_a_worker_that_cannot_see_a_store_does_not_read_zeros():
    task = as_stored(zarred(MATRIX)).task(slice(0, 100))
    os.rename("y.zarr", "elsewhere")
    with pytest.raises(ValueError, match="every worker must see it"):
        task()


def cut_short(name):
    os.truncate(name, os.path.getsize(name) - 9)
    return name


def odd_part(frame):
    file(frame, f"{folder()}/part.14.parquet")
    return "parts"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: npy(np.zeros((2, 2, 2))), r"shape \(2, 2, 2\)"),
        (lambda: npy(np.float64(1)), r"shape \(\)"),
        (lambda: da.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (lambda: zarred(np.zeros((2, 2, 2))), r"shape \(2, 2, 2\)"),
        (lambda: npy(MATRIX[:0]), "is empty"),
        (lambda: file(FRAME[:0]), "is empty"),
        (lambda: zarred(MATRIX[:0]), "is empty"),
        (lambda: dd.from_pandas(FRAME, 3).query("a < 0"), "is empty"),
        (lambda: cut_short(npy(MATRIX)), "cut short"),
        (lambda: cut_short(file()), "cut short"),
        (lambda: cut_short(f"{folder()}/part.3.parquet") and "parts", r"part\.3.*cut short"),
        (lambda: npy(np.array([{}, 1])), "Python objects"),
        (lambda: odd_part(FRAME[["a", "b"]]), 'part.14.*only some have "c"'),
        (lambda: odd_part(FRAME.assign(d=1)), 'part.14.*only some have "d"'),
        (lambda: odd_part(FRAME.assign(a="x")), "part.14.*differ"),
        (lambda: ds.dataset(file()).filter(ds.field("a") > 5), "filtered"),
        (lambda: ds.dataset(pa.table(FRAME)), "into memory"),
        (lambda: zarred(MATRIX, name="m").store.root, "Add the name of one array"),
        (lambda: "absent.npy", "no such file"),
        (lambda: ".", "neither Parquet files nor Zarr"),
        (lambda: FRAME.to_csv("y.csv") or "y.csv", "read_csv"),
        (lambda: scan(file())["A"], 'no column "A"'),
        (lambda: scan(file())[:5], "selects columns only"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        as_stored(make())


def test_zarr_without_its_extra(monkeypatch):
    zarred(MATRIX)
    monkeypatch.setitem(sys.modules, "zarr", None)
    with pytest.raises(ValueError, match="pip install"):
        scan("y.zarr")


@pytest.mark.parametrize("name", ["out.npy", "out.zarr", "out.parquet"])
@pytest.mark.parametrize("data", [MATRIX, MATRIX[:, 0], FRAME], ids=["matrix", "vector", "frame"])
def test_results_are_written_whole_or_not_at_all(name, data):
    def pieces():
        return (data[first : first + 300] for first in range(0, N, 300))

    def failing():
        yield 0 * next(pieces())
        raise KeyboardInterrupt

    names = [0] if data.ndim == 1 else [0, 1, 2]
    write(name, [data[:5]], 5, names)
    result = write(name, pieces(), N, names)
    with pytest.raises(KeyboardInterrupt):
        write(name, failing(), N, names)
    assert os.listdir() == [name]
    for written in (result, name):
        assert_array_equal(np.squeeze(as_stored(written).read(slice(None))), data)


def test_results_go_into_an_array():
    for out in (np.zeros((N, 3), np.uint8), mapped(np.zeros((N, 3)), "r+"), zarred(0 * MATRIX)):
        assert write(out, [MATRIX[:7], MATRIX[7:]], N) is out
        assert_array_equal(out[:], MATRIX)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (lambda: np.zeros(N), "has shape"),
        (lambda: np.zeros((N, 3), int), "holds int64"),
        (lambda: mapped(MATRIX), "cannot be written"),
        (lambda: [], "cannot be written"),
        (lambda: "out.txt", "End it in"),
        (lambda: "absent/out.npy", "no folder"),
        (lambda: os.mkdir("my.zarr") or "my.zarr", "folder of other files"),
        (lambda: "parts/out.parquet", "would change the input"),
    ],
)
def test_bad_destinations_are_refused(out, message):
    with pytest.raises(ValueError, match=message):
        write(out(), [MATRIX / 2], N, "abc", scan(folder()))


def test_writing_takes_memory_for_a_piece():
    tracemalloc.start()
    write("out.npy", (np.ones(10_000) for _ in range(200)), 2_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
