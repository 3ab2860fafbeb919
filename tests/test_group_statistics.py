"""Counts, means and scatters by group, against plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from regimix import GroupStatistics


def rows(n=3000, gaps=0.0):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(n, 3)) + 1e8
    y[rng.random(y.shape) < gaps] = np.nan
    return y, rng.geometric(0.02, n)


def test_equal_plain_sums_far_from_zero():
    y, groups = rows()
    found = GroupStatistics.of(y, groups)
    assert_array_equal(found.ids, np.unique(groups))
    for n, group in enumerate(found.ids):
        own = y[groups == group] - 1e8
        assert found.count[n] == len(own)
        assert_allclose(found.mean[n] - 1e8, own.mean(axis=0), atol=2e-8)  # a double's spacing
        assert_allclose(found.scatter[n], (own - own.mean(axis=0)).T @ own, atol=1e-11)


def test_a_group_keeps_its_fullest_rows():
    y = [[1, np.nan], [2, 5], [4, 7], [np.nan, 3], [np.nan, 5], [np.nan, np.nan]]
    found = GroupStatistics.of(y, list("aaabbc"))
    assert_array_equal(found.count, [2, 2, 0])
    assert_array_equal(found.mean, [[3, 6], [np.nan, 4], [np.nan, np.nan]])
    assert_array_equal(found.scatter, [[[2, 2], [2, 2]], [[0, 0], [0, 2]], np.zeros((2, 2))])


@pytest.mark.parametrize("gaps", [0.0, 0.5])
def test_chunks_merge_to_the_whole(gaps):
    y, groups = rows(gaps=gaps)
    whole = GroupStatistics.of(y - 1e8, groups)
    a, b, c = (GroupStatistics.of(y[k::3] - 1e8, groups[k::3]) for k in range(3))
    for merged in (c + a + b, GroupStatistics.merged([a, b, c])):
        assert merged.ids.equals(whole.ids)
        for name in ("count", "mean", "scatter"):
            assert_allclose(getattr(merged, name), getattr(whole, name), atol=1e-11)


def test_the_thread_count_changes_no_bit():
    y, groups = rows(200_000)
    one, three = (GroupStatistics.of(y, groups, threads=threads) for threads in (1, 3))
    assert_array_equal(one.scatter, three.scatter)


@pytest.mark.parametrize(
    "ids", [["x", 7], [("a", 1), ("a", 2)], pd.to_datetime(["2020-01-01", "2021-01-01"]), [0.5, 2]]
)
def test_ids_of_any_type(ids):
    found = GroupStatistics.of(np.ones((3, 3)), [ids[0], ids[1], ids[0]])
    assert dict(zip(found.ids, found.count, strict=True)) == {ids[0]: 2, ids[1]: 1}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GroupStatistics.of([[1, 2, 3], [1, np.inf, 3]], [0, 0]), "inf in row 2"),
        (lambda: GroupStatistics.of([[1, 2, 3], [1, 2, 3]], [0, None]), "id is missing in row 2"),
        (lambda: GroupStatistics.of([[1, 2, 3], [1, 2, 3]], [0]), "2 rows, for 1"),
        (lambda: GroupStatistics([2], [[1, 2]], [[1, 2]]), "shapes"),
        (lambda: GroupStatistics([2.5], [1], [1]), "whole"),
        (lambda: GroupStatistics([2], [1], [-1]), "negative sum of squares"),
        (lambda: GroupStatistics([1], [1], [1]), "has one row"),
        (lambda: GroupStatistics([3], [[0, 0]], [[[1, 2], [2, 1]]]), "no rows could give"),
        (lambda: GroupStatistics([2, 2], [1, 1], [1, 1], ids=["a", "a"]), '"a" stands twice'),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(ValueError, match=message):
        make()
