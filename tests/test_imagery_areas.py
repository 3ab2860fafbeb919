"""The area estimator and its sample, against textbook formulas and simulation."""

import numpy as np
import pytest

from regimix.imagery import areas, reference
from regimix.imagery.classify import Verdicts
from regimix.imagery.estimator import estimate_areas


def population(rng, accuracy, n=600):
    """Fields of skewed sizes, and a map that takes class 2 for class 0 far too often."""
    area, truth = rng.lognormal(0, 0.7, n), rng.choice(3, n, p=[0.5, 0.35, 0.15])
    wrong = rng.random(n) > np.where(truth == 2, accuracy**3, accuracy)
    return area, truth, np.where(wrong, (truth + 1) % 3, truth)


def estimate(area, truth, mapped, strata, size, rng):
    sampled, sizes = reference.draw(size, strata, area, rng)
    _, first, stratum = np.unique(strata[sampled], return_index=True, return_inverse=True)
    indicators = np.eye(3)[mapped], sampled, np.eye(3)[truth[sampled]]
    return estimate_areas(area, *indicators, stratum, sizes[first], 0.95)


@pytest.mark.parametrize("accuracy", [0.7, 0.97])
@pytest.mark.parametrize("stratified", [False, True])
def test_intervals_cover_though_the_map_is_biased(accuracy, stratified):
    rng = np.random.default_rng(0)
    area, truth, mapped = population(rng, accuracy)
    strata, exact = reference.strata(mapped, area, 60) * stratified, np.bincount(truth, area)
    draws = np.array([estimate(area, truth, mapped, strata, 60, rng) for _ in range(400)])
    point, _, lower, upper = draws.transpose(1, 0, 2)
    assert ((lower <= exact) & (exact <= upper)).mean(axis=0).min() > 0.92  # 95% less 3 se
    assert abs(point.mean(axis=0) - exact).max() < 0.005 * area.sum()
    assert (upper - lower).mean() < 0.3 * area.sum()


def test_equal_fields_give_the_textbook_stratified_estimator():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    sizes = np.array([200_000, 150_000, 3_200_000, 6_450_000]) // 10
    stratum, truth = np.divmod(np.repeat(np.arange(16), counts.ravel()), 4)
    sampled = (np.cumsum(sizes) - sizes)[stratum] + np.arange(len(stratum))
    mapped = np.repeat(np.eye(4), sizes, axis=0)
    found = estimate_areas(
        np.full(10**6, 0.9), mapped, sampled, np.eye(4)[truth], stratum, sizes, 0.95
    )

    share, n = counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=1)
    variance = (0.9 * sizes) ** 2 * (1 - n / sizes) / (n - 1) @ (share * (1 - share))
    np.testing.assert_allclose(found[0], 0.9 * sizes @ share)
    one_more = 0.81 * np.average((sizes / n) ** 2 * (1 - n / sizes), weights=sizes - n)
    np.testing.assert_allclose(found[1] ** 2, variance + one_more)


def test_a_sample_that_also_gave_the_labels_does_not_vouch_for_itself():
    area, truth, mapped = population(np.random.default_rng(3), 0.6)
    sampled, names = np.arange(60), np.array(["a", "b", "c"])
    visited = reference.Reference(sampled, names[truth[:60]], np.zeros(60, int), np.array([600.0]))
    blind, none = np.eye(3)[mapped], np.zeros((600, 3))
    told, held_out = np.r_[np.eye(3)[truth[:60]], blind[60:]], np.r_[blind[:60], none[60:]]
    apart, own = (
        areas.estimated(area, Verdicts(None, list(names), True, *tables, None, []), visited, 0.95)
        for tables in [(blind, none), (told, held_out)]
    )
    assert own.equals(apart)


def test_a_census_is_exact():
    rng = np.random.default_rng(1)
    area, truth, mapped = population(rng, 0.7, 30)
    point, se, lower, upper = estimate(area, truth, mapped, mapped, 30, rng)
    np.testing.assert_allclose([point, lower, upper], [np.bincount(truth, area)] * 3)
    assert not se.any()


def test_a_draw_is_even_within_strata_and_takes_the_giants():
    rng = np.random.default_rng(2)
    area, code = np.r_[0, 500, np.ones(98)], np.repeat([1, 2], [95, 5])
    strata = reference.strata(code, area, 20)
    draws = [reference.draw(20, strata, area, rng)[0] for _ in range(500)]
    chance = np.bincount(np.concatenate(draws)) / 500
    assert chance[:2].tolist() == [0, 1]
    assert chance[95:].sum() == pytest.approx(2)
    np.testing.assert_allclose(chance[2:95], 17 / 93, atol=0.07)  # 4 se
