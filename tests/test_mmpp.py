"""The Markov-modulated Poisson process, against SciPy's expm, enumeration and simulation."""

import itertools
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.linalg import expm, null_space

import regimix as rx
from regimix.engines import Threads
from regimix.models.mmpp.counts import Counts
from regimix.models.mmpp.events import Events
from regimix.models.mmpp.likelihood import Likelihood
from regimix.models.passes import Passes

TWO = rx.MMPP([1, 8], [[-0.1, 0.1], [0.3, -0.3]])
MODELS = {
    "two states": TWO,
    "a cycle, with complex eigenvalues": rx.MMPP(
        [1, 2, 4], [[0, 3, 0], [0, 0, 3], [3, 0, 0]], "at_events"
    ),
    "a defective matrix": rx.MMPP([1, 1.5, 2], [[0, 1, 0], [0, 0, 0.5], [0, 0, 0]], [0.6, 0.4, 0]),
    "a silent state": rx.MMPP([0, 5], [[0, 0.2], [0.5, 0]]),
    "five states": rx.MMPP([0.5, 1, 3, 9, 27], np.arange(25).reshape(5, 5) * (1 - np.eye(5)) / 90),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def silence(model, gap):
    return expm((model.generator - np.diag(model.rate)) * gap)


def plain(model, times, block=None):
    """The log-likelihood, and the filtered and smoothed states at each event."""
    steps = [silence(model, gap) * model.rate for gap in np.diff(times)]
    loglik, filtered = 0.0, [model.initial]
    for k, step in enumerate(steps):
        law = filtered[-1]
        if block and k and k % block == 0:
            law = null_space(model.generator.T)[:, 0] * model.rate
            law /= law.sum()
        loglik += np.log((law @ step).sum())
        filtered.append(law @ step / (law @ step).sum())
    later = [np.ones(model.n_states)]
    for step in steps[::-1]:
        later.append(step @ later[-1] / (step @ later[-1]).sum())
    smoothed = np.array(filtered) * later[::-1]
    return loglik, np.array(filtered), smoothed / smoothed.sum(axis=1, keepdims=True)


def precise(model, gaps):
    """The log-likelihood by Taylor's series and squaring, with 80 digits and no underflow."""
    with localcontext(prec=80, Emin=-(10**17)):
        exact = np.vectorize(Decimal, otypes=[object])
        rate, switches = exact(model.rate), exact(np.maximum(model.generator, 0))
        D, law = switches - np.diag(switches.sum(axis=1) + rate), exact(model.initial)
        for gap in gaps:
            power = term = exact(np.eye(len(rate)))
            for k in range(1, 12):
                term = term @ D * Decimal(gap) / (2**90 * k)
                power = power + term
            for _ in range(90):
                power = power @ power
            law = law @ power * rate
        return float(law.sum().ln())


def likelihood(model, times, block=None):
    return Likelihood(model.layout, Passes(Events.of(times, None, None, "keep"), block, Threads(1)))


def differences(function, point, free):
    """To fourth order, by relative steps in the `free` entries."""

    def central(move):
        return (function(point + move) - function(point - move)) / (2 * move.sum())

    return np.array([(4 * central(d) - central(2 * d)) / 3 for d in 3e-5 * np.diag(point)[free]])


@each_model
@pytest.mark.parametrize("n", [2, 40, 1500])  # the last has seams
def test_likelihood_and_states(model, n):
    times = model.simulate(n, seed=n)[0]
    times[n // 2] = times[n // 2 - 1] if n > 2 else times[-1]
    loglik, filtered, smoothed = plain(model, times)
    assert_allclose(model.loglik(times), loglik, rtol=1e-11, atol=1e-10)
    assert_allclose(model.filter(times), filtered, atol=1e-10)
    assert_allclose(model.smooth(times), smoothed, atol=1e-10)


@pytest.mark.parametrize("block", [2, 7, 20, 100])
def test_split_blocks_start_from_the_law_at_events(block):
    times = TWO.simulate(41)[0]
    assert_allclose(TWO.loglik(times, block=block), plain(TWO, times, block)[0], rtol=1e-12)


@each_model
def test_gaps_from_nothing_to_millions(model):
    times = np.cumsum([0, 2.0**-20, 0.5, 0, 3e6, 0.25, 0.125, 900, 2.0**-10, 4e9, 1])
    assert_allclose(model.loglik(times), precise(model, np.diff(times)), rtol=1e-13)
    assert_allclose(model.smooth(times).sum(axis=1), 1, rtol=1e-5)  # of logs near 1e9
    assert np.isfinite(model.residuals(times)[1:]).all()


def test_rates_far_apart_keep_their_digits():
    model = rx.MMPP([1e-3, 1e9], [[0, 2e-3], [1e8, 0]])
    times = np.cumsum([0, 2.0**-30, 2.0**-31, 700, 2.0**-29, 200, 1500, 2.0**-30])
    assert_allclose(model.loglik(times), precise(model, np.diff(times)), atol=1e-10, rtol=0)


@each_model
@pytest.mark.parametrize("longest", [1, 2000])  # the second needs logs where a state is transient
def test_score_and_information(model, longest):
    gaps = np.diff(model.simulate(30, seed=1)[0])
    gaps[[3, 11]] = 0, longest
    objective = likelihood(model, np.cumsum([0, *gaps]), 8 if model.layout.irreducible else None)
    point = model.point
    free = (point > 0) & (np.arange(len(point)) < model.n_states**2 + 9 * (not model.layout.law))
    here = objective.evaluate(point, missing=True)
    slope = differences(lambda x: objective.scores(x[None])[0][0], point, free)
    assert_allclose(here.score[free], slope, rtol=1e-6, atol=1e-5)
    hessian = differences(lambda x: objective.scores(x[None])[1][0], point, free)[:, free]
    scale = np.sqrt(here.complete.diagonal()[free])
    observed, square = (here.complete - here.missing)[np.ix_(free, free)], np.outer(scale, scale)
    # Its differences are one-sided, in steps that suit the complete information. That bounds the
    # curvature at a maximum, but here a long gap can make it 100,000 times as much.
    steepness = abs(hessian / square).max() ** 0.5
    assert_allclose(observed / square, -hessian / square, rtol=1e-5 * steepness, atol=1e-4)


def test_the_score_survives_a_stay_that_is_all_but_impossible():
    """State 1 must outlast a gap with a chance of e^-1000, as nothing leads back to it."""
    model = rx.MMPP([1, 100], [[0, 0], [0.1, 0]], [0.5, 0.5])
    objective = likelihood(model, np.r_[0, 10 + np.arange(600) / 100])
    free = model.point > 0
    slope = differences(lambda x: objective.scores(x[None])[0][0], model.point, free)
    assert_allclose(objective.scores(model.point[None])[1][0, free], slope, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("block", [None, 50])
def test_runs_share_out_the_score(block):
    times = TWO.simulate(40_000)[0]  # several chunks
    objective, axes = likelihood(TWO, times, block), np.eye(6)[:, :4]
    runs = objective.run_scores(TWO.point, axes, np.r_[0, 7, 100:40_001:1900])
    assert_allclose(runs.sum(axis=0), objective.scores(TWO.point[None])[1][0, :4], atol=1e-7)
    if block:
        alone = likelihood(TWO, times[:101], block).scores(TWO.point[None])[1][0, :4]
        assert_allclose(runs[:2].sum(axis=0), alone, atol=1e-9)


@each_model
def test_decoding_finds_the_best_path(model):
    times = model.simulate(5, seed=3)[0] * [1, 1, 1, 2, 2]
    steps = [silence(model, gap) * model.rate for gap in np.diff(times)]

    def chance(path):
        moves = zip(steps, itertools.pairwise(path), strict=True)
        return model.initial[path[0]] * np.prod([step[move] for step, move in moves])

    paths = itertools.product(range(model.n_states), repeat=5)
    assert_array_equal(model.decode(times), max(paths, key=chance))


@each_model
def test_intensity_between_events(model):
    times = model.simulate(12, seed=2)[0]
    _, filtered, smoothed = plain(model, times)
    at = times[4] + (times[5] - times[4]) * np.array([0.7, 0.2])
    after = np.divide(smoothed[5], filtered[5], where=filtered[5] > 0, out=0 * model.rate)
    shares = np.array(
        [
            (filtered[4] @ silence(model, t - times[4]))
            * (silence(model, times[5] - t) @ (model.rate * after))
            for t in at
        ]
    )
    shares = np.vstack([shares / shares.sum(axis=1, keepdims=True), smoothed[[0, -1]]])
    table = model.intensity(times, [*at, times[0], times[-1]])
    assert_allclose(table, np.c_[shares @ model.rate, shares], atol=1e-9)


@each_model
def test_residuals(model):
    times = model.simulate(20_000, seed=4)[0]
    z = model.residuals(times)
    laws = zip(plain(model, times[:30])[1], np.diff(times[:31]), strict=True)
    longer = [(law @ silence(model, gap)).sum() for law, gap in laws]
    assert_allclose(z[:31], [np.nan, *stats.norm.isf(longer)], atol=1e-8)
    assert stats.kstest(z[1:], "norm").pvalue > 0.001
    assert abs(np.corrcoef(z[1:-1], z[2:])[0, 1]) < 0.025  # 3.5 standard errors


def test_the_check_sees_a_missing_state():
    times = TWO.simulate(2000)[0]
    assert TWO.check(times).ok
    found = rx.fit_mmpp(times, 1).check()
    assert not found.ok
    assert "more states" in repr(found)
    assert "family" not in repr(found)


def test_simulated_states_follow_the_law_at_events():
    times, states = TWO.simulate(400_000)
    assert_allclose([len(times) / times[-1], states.mean()], [2.75, 2 / 2.75], rtol=0.03)
    with pytest.raises(ValueError, match="fall silent"):
        rx.MMPP([0, 1], [[0, 0], [1, 0]], [0, 1]).simulate(100)


def test_sequences_in_any_order():
    parts = [TWO.simulate(n, seed=n)[0] for n in (30, 1, 12)]
    frame = pd.DataFrame({"t": np.concatenate(parts), "id": np.repeat([*"abc"], [30, 1, 12])})
    mixed = frame.sample(frac=1, random_state=0)
    loglik, smoothed = (f(mixed["t"], sequences=mixed["id"]) for f in (TWO.loglik, TWO.smooth))
    assert_allclose(loglik, sum(plain(TWO, part)[0] for part in parts))
    assert_allclose(smoothed.sort_index(), np.vstack([plain(TWO, part)[2] for part in parts]))
    stays = TWO.regimes(mixed["t"], sequences=mixed["id"])
    assert stays.groupby("sequence")["events"].sum().to_dict() == {"a": 30, "b": 1, "c": 12}
    own = TWO.intensity(mixed["t"], 9, sequences=mixed["id"], sequence="c")
    assert_allclose(own, TWO.intensity(parts[2], 9))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [[0.9, 0.1], [0.2, 0.8]]), "rates, not probabilities"),
        (([1, 2], [[1, -1], [1, -1]]), r"generator\[0,1\] is -1"),
        (([1, 2, 3], [[-1, 1], [1, -1]]), "must be 3 by 3"),
        (([0, 0], [[-1, 1], [1, -1]]), "Every rate is 0"),
        (([1, 2], [[0, 0], [0, 0]]), "not unique"),
        (([1, 2], [[-1, 1], [1, -1]], "free"), "initial cannot be"),
        (([1, 2], [[-1, 1], [1, -1]], "stationary", "hours"), 'mean "hour"'),
    ],
)
def test_bad_models(arguments, message):
    with pytest.raises(ValueError, match=message):
        rx.MMPP(*arguments)


@each_model
@pytest.mark.parametrize("block", [None, 7])
def test_rounding_changes_nothing_if_the_gaps_have_few_lengths(model, block, monkeypatch):
    monkeypatch.setattr("regimix.models.mmpp.rounded._PIECE", 16)
    rng = np.random.default_rng(0)
    times, ids = rng.choice([0, 0.125, 0.5, 3], 150).cumsum(), np.repeat([0, 1, 2], [100, 1, 49])
    passes = Passes(Events.of(times, ids, None, "keep"), block, Threads(1))
    likelihood = Likelihood(model.layout, passes)
    points = model.point * rng.uniform(0.8, 1.2, (18, len(model.point)))
    exact = likelihood.scores(points)
    monkeypatch.setattr(Passes, "run", None)
    rough = Counts.of(model.layout, points, likelihood._rough)
    assert_allclose(rough.loglik, exact[0], rtol=1e-12)
    assert_allclose(rough.score, exact[1], rtol=1e-9, atol=1e-9)


def test_rounded_gaps_give_the_information_to_the_precision_asked():
    passes = Passes(Events.of(TWO.simulate(20_000)[0], None, None, "keep"), None, Threads(1))
    likelihood = Likelihood(TWO.layout, passes)
    rough, fine = (likelihood.evaluate(TWO.point, missing=True, precision=p) for p in (5e-4, 0))
    size = np.sqrt(fine.complete.diagonal()[:4])
    assert 0 < abs((rough.missing - fine.missing)[:4, :4] / size / size[:, None]).max() < 5e-4
