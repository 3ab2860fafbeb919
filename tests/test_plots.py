"""The plots draw the right numbers, in the right places."""

import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from scipy import stats
from zoo import FAMILIES, ONE_COLUMN, TWO, sizes_for

import regimix as rx
from regimix import plots
from regimix.plots import style

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")
COUNTS = rx.HMM(rx.Poisson([2, 9]), TWO)
DAYS = pd.date_range("2021-01-01", periods=300, name="day")
OF_A_SERIES = [plots.regimes, plots.probabilities, plots.densities, plots.qq]
OF_A_SERIES += [plots.autocorrelation, plots.forecast, plots.estimates]


def draw(plot, *arguments, **options):
    ax = style.figure(9, 3).subplots()
    assert plot(*arguments, ax=ax, **options) is ax
    return ax


def colour_at(ax, x, y):
    """Of the pixels within two of this point in the data."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    column, row = ax.transData.transform([x, y]).astype(int)
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3] / 255
    return pixels[row - 2 : row + 3, column - 2 : column + 3].reshape(-1, 3)


def shows(ax, x, y, colour):
    return abs(colour_at(ax, x, y) - colour).max(axis=1).min() < 0.2


@pytest.fixture(scope="module")
def daily():
    y = pd.Series(COUNTS.simulate(300)[0], DAYS, name="$a^$ <b>").drop(DAYS[100:130])
    return y, rx.fit_hmm(y.sample(frac=1, random_state=0), "poisson", 2)


@pytest.fixture(scope="module")
def long():
    y = np.random.default_rng(0).normal(size=400_000)
    y[123_456], y[200_000:220_000], y[300_000:] = 9.0, np.nan, y[300_000:] + 6
    model = rx.HMM(rx.Normal([0, 6], 1), [[1 - 1e-5, 1e-5], [1e-5, 1 - 1e-5]])
    return y, rx.fit_hmm(y, start=model)


@pytest.mark.parametrize("plot", OF_A_SERIES)
def test_each_opens_a_figure_of_its_own_and_changes_no_setting(plot, daily):
    pyplot.switch_backend("agg")
    before = dict(mpl.rcParams)
    ax = plot(daily[1])
    ax.figure.savefig(io.BytesIO())  # "$a^$" is no valid mathtext
    assert pyplot.get_fignums() == [ax.figure.number]
    pyplot.close(ax.figure)
    assert dict(mpl.rcParams) == before


def test_regimes_are_shaded_by_date_and_a_gap_is_empty(daily):
    y, fit = daily
    ax = draw(plots.regimes, fit)
    np.testing.assert_array_equal(ax.lines[0].get_xydata().T, [dates.date2num(DAYS), y.asfreq("D")])
    (mesh,) = ax.findobj(QuadMesh)
    tints, path = mesh.get_facecolor()[:, :3], fit.decode().sort_index().asfreq("D")
    np.testing.assert_array_equal((tints == 1).all(axis=1), path.isna())
    np.testing.assert_array_equal(tints[:, 0] > tints[:, 2], path == 1)  # orange, not blue


@pytest.mark.parametrize(
    ("index", "last"),
    [
        (pd.period_range("1990-01", periods=60, freq="M"), dates.datestr2num("1994-12-01")),
        (pd.date_range("2020", periods=60, freq="h", tz="Asia/Tokyo"), 18262 + 50 / 24),
        (pd.date_range("2020", periods=60, freq="100ns"), 59e-7),
        (pd.timedelta_range(0, periods=60, freq="min"), 59 * 60),
        (pd.Index(range(1900, 1960)), 1959),
        (pd.Index([f"row {n}" for n in range(60)]), 59),
    ],
)
def test_the_axis_follows_the_index(index, last):
    fit = rx.fit_hmm(pd.Series(COUNTS.simulate(60)[0], index), start=COUNTS)
    assert draw(plots.regimes, fit).lines[0].get_xdata()[-1] == pytest.approx(last, rel=1e-10)
    mean, past = (line.get_xdata() for line in draw(plots.forecast, fit, 3).lines)
    assert mean[0] - past[-1] == pytest.approx(past[-1] - past[-2], rel=0.04)  # months differ


def test_sequences_are_named_and_not_joined():
    y, ids = COUNTS.simulate(90)[0], np.tile(["_a", "b$", "c$"], 30)
    fit = rx.fit_hmm(y, start=COUNTS, sequences=ids)
    ax = draw(plots.regimes, fit)
    expected = np.r_[y[::3], np.nan, y[1::3], np.nan, y[2::3]]
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), expected)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["_a", r"b\$", r"c\$"]
    one = draw(plots.regimes, fit, sequence="b$").lines[0]
    np.testing.assert_array_equal(one.get_ydata(), y[1::3])
    mean = draw(plots.forecast, fit, 4, sequence="b$").lines[0].get_ydata()
    np.testing.assert_array_equal(mean, fit.forecast(4).loc["b$", "mean"])


def test_one_row_in_400_000_still_shows_and_zooming_brings_back_the_rest(long):
    (y, fit), (blue, orange) = long, style.colours(2)
    ax = draw(plots.regimes, fit)
    assert shows(ax, 123_456, 9, orange)
    assert not shows(ax, 100_000, 9, orange)
    assert shows(ax, 100_000, 0, blue)
    assert (colour_at(ax, 210_000, 0) == 1).all()
    ax.set_xlim(123_400, 123_500)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), y[123_399:123_501])

    ax = draw(plots.probabilities, fit)
    warmth = [np.ptp(colour_at(ax, x, 1.7), axis=1).max() for x in (123_456, 100_000)]
    assert warmth[0] > 0.15 > warmth[1]
    dots = draw(plots.qq, fit).lines[-1].get_ydata()
    assert len(dots) < 1500
    assert dots[-1] == np.nanmax(fit.residuals())


@pytest.mark.parametrize("filtered", [False, True])
def test_each_lane_is_filled_to_its_probability(filtered):
    fit = rx.fit_hmm(COUNTS.simulate(40)[0], start=COUNTS)
    ax, chances = draw(plots.probabilities, fit, filtered=filtered), fit.smooth()
    for j, lane in enumerate(ax.collections):
        x, y = lane.get_paths()[0].vertices.T
        area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
        assert area == pytest.approx(0.85 * (fit.filter() if filtered else chances)[:, j].sum())


@pytest.mark.parametrize(
    "name", ["poisson", "binomial", "student", "vonmises", "zero-inflated gamma"]
)
def test_the_fitted_law_follows_the_histogram(name):
    model = rx.HMM(ONE_COLUMN[name], TWO)
    sizes = sizes_for(model.emission, 4000)
    fit = rx.fit_hmm(model.simulate(4000, **sizes)[0], start=model, **sizes)
    ax = draw(plots.densities, fit)
    heights, edges, _ = ax.patches[0].get_data()
    x, total = ax.lines[-1].get_data()
    if ax.get_xscale() == "log":
        x, edges = np.log10(x), np.log10(edges)
    fitted = np.interp(edges[:-1] + np.diff(edges) / 2, x, total)
    # The area between the two is about 0.1 by chance, and 2 if they do not overlap.
    assert abs(fitted - heights) @ np.diff(edges) < 0.25
    assert heights @ np.diff(edges) > 0.6


def test_a_mixtures_densities_are_weighted_by_rows_and_its_groups_drawn_by_mean():
    rng, ids = np.random.default_rng(0), np.arange(40).repeat([3] * 20 + [9] * 20)
    y = pd.DataFrame(rng.normal(6.0 * (ids >= 20)[:, None], size=(240, 2)), columns=["u", "v"])
    fit = rx.fit_mixture(y, "mvnormal", 2, groups=ids)
    x, curve = draw(plots.densities, fit, "v").lines[1].get_data()
    v = y["v"][ids >= 20]
    assert curve == pytest.approx(0.75 * stats.norm.pdf(x, v.mean(), v.std(ddof=0)), abs=1e-4)
    dots = draw(plots.groups, fit, ["v", "u"]).lines[0].get_xydata()
    assert dots == pytest.approx(y.groupby(ids).mean().to_numpy()[:20, ::-1])


def test_residual_plots_match_scipy_and_pandas(daily):
    fit = daily[1]
    z = fit.residuals().sort_index()
    x, dots = draw(plots.qq, fit).lines[-1].get_data()
    assert dots == pytest.approx(np.sort(z))
    assert x == pytest.approx(stats.norm.ppf((np.arange(270) + 0.5) / 270))
    lags, heights = draw(plots.autocorrelation, fit.check()).lines[-1].get_data()
    # pandas centres and scales each lag's pairs afresh.
    assert heights == pytest.approx([z.asfreq("D").autocorr(lag) for lag in lags], abs=0.02)


def test_the_fan_holds_the_forecast(daily):
    ax, table = draw(plots.forecast, daily[1], 10, history=20), daily[1].forecast(10)
    mean, past = ax.lines
    assert (
        pytest.approx(np.array([dates.date2num(table.index), table["mean"]])) == mean.get_xydata().T
    )
    assert past.get_ydata().tolist() == daily[0].iloc[-20:].tolist()
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(heights) == {*table["lower"], *table["upper"]}


def test_labels_and_several_columns():
    model = FAMILIES["dict"]
    fit = rx.fit_hmm(model.simulate(300)[0], start=model)
    ax = draw(plots.regimes, fit, "ok")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["no", "yes"]
    chances = draw(plots.forecast, fit, 5, "ok").lines[1].get_ydata()
    assert chances == pytest.approx(fit.forecast(5)["ok.prob[yes]"].to_numpy())
    dots = draw(plots.qq, fit, "y").lines[-1].get_ydata()
    assert dots == pytest.approx(np.sort(fit.residuals()["y"]))


def test_estimates_show_the_intervals(daily):
    fit = daily[1]
    ax = draw(plots.estimates, fit, ["dwell", "rate[1]"], level=0.8, method="wald")
    table = pd.concat([fit.derived(None, 0.8, "wald")[:2], fit.table(0.8, "wald").loc[["rate[1]"]]])
    assert [label.get_text() for label in ax.get_yticklabels()] == list(table.index)
    ends = np.array(ax.collections[1].get_segments())[:, :, 0]
    assert ends == pytest.approx(table[["lower", "upper"]].to_numpy())


def test_block_lengths_draws_each_column():
    table = pd.DataFrame({"_p": [3, 1.2, 1], "$q^$": [np.nan, 1.1, 1]}, [2, 10, 30])
    ax = draw(plots.block_lengths, table.rename_axis(columns="relative error"))
    ax.figure.savefig(io.BytesIO())
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], table.T)
    assert (ax.get_ylabel(), len(ax.get_legend().texts)) == ("relative error", 2)


def test_many_states_have_a_colour_each():
    for n in (2, 20, 60):
        assert len(np.unique(style.colours(n), axis=0)) == n


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: plots.regimes(fit, "cost"), 'no column "cost"'),
        (lambda fit: plots.regimes(fit, sequence=3), "no sequence 3"),
        (lambda fit: plots.regimes(fit.model), "result of a fit, not a HMM"),
        (lambda fit: plots.estimates(fit.model), "result of a fit, not a HMM"),
        (lambda fit: plots.qq(fit.without_data()), "does not hold the data"),
        (lambda fit: plots.estimates(fit, "dwel"), 'Did you mean "dwell"'),
        (lambda fit: plots.forecast(fit, 0), "steps"),
        (lambda fit: plots.groups(fit), "in a mixture"),
    ],
)
def test_refusals_leave_no_empty_figure(call, message, daily):
    with pytest.raises(ValueError, match=message):
        call(daily[1])
    assert not pyplot.get_fignums()
