"""What a model with formulas says of data, and how it is saved."""

import json
import pickle
import subprocess
import sys
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import plain_covariates as plain
import pytest
from scipy import stats

import regimix as rx

FRAME, NEW = plain.simulated("normal", 500, seed=0), plain.simulated("normal", 8, seed=1)
NEW["y"] = np.linspace(1, 2, 8)  # leaves the states in doubt


@cache
def fitted(mean="~ z", transition="~ x"):
    formulas = {"transition": transition, "mean": mean}
    return rx.fit_hmm(FRAME.y, "normal", 2, data=FRAME, formulas=formulas)


def path_chances():
    params, paths = fitted().params, np.array(list(product([0, 1], repeat=len(NEW))))
    moves, density = plain.chain_of(params, NEW, 2), plain.densities(params, NEW, "normal", 2)
    rows = np.arange(len(NEW))
    chances = plain.stationary(moves[0])[paths[:, 0]] * density[rows, paths].prod(axis=1)
    chances *= moves[rows[:-1], paths[:, :-1], paths[:, 1:]].prod(axis=1)
    return paths, chances / chances.sum()


def test_states_of_new_data_match_every_path():
    fit, (paths, chances) = fitted(), path_chances()
    assert fit.smooth(NEW.y, data=NEW)[1].to_numpy() == pytest.approx(chances @ paths)
    assert fit.decode(NEW.y, data=NEW).tolist() == paths[chances.argmax()].tolist()
    drawn = fit.sample_paths(4000, NEW.y, data=NEW).to_numpy()
    switches = chances @ abs(np.diff(paths))
    assert abs(np.diff(drawn, axis=0)).mean(axis=1) == pytest.approx(switches, abs=0.03)


def test_residuals_are_one_step_ahead():
    fit, frame = fitted(), FRAME.assign(id=FRAME.index // 100)
    predicted = plain.forward(fit.params, frame, "normal")[1]
    cdf = plain.laws_of(fit.params, frame, "normal", 2).cdf(frame[["y"]])
    found = fit.residuals(frame.y, data=frame, sequences=frame.id)
    assert found.to_numpy() == pytest.approx(stats.norm.ppf((predicted * cdf).sum(axis=1)))


def test_a_forecast_is_the_prediction_for_unseen_rows():
    fit, frame = fitted(), FRAME.assign(id=FRAME.index // 250)
    found = fit.forecast(8, frame.y, data=frame, sequences=frame.id, future_data=NEW[["x", "z"]])
    for number, past in frame.groupby("id"):
        rows = pd.concat([past, NEW.assign(y=np.nan, id=number)])
        predicted = plain.forward(fit.params, rows, "normal")[1][-8:]
        law, own = plain.laws_of(fit.params, NEW, "normal", 2), found.loc[number]
        assert own["mean"].to_numpy() == pytest.approx((predicted * law.mean()).sum(axis=1))
        assert (predicted * law.cdf(own[["upper"]])).sum(axis=1) == pytest.approx(0.975)
    wider = fit.forecast(8, future_data=NEW, draws=100)
    assert wider["mean"].to_numpy() == pytest.approx(found.loc[1]["mean"], abs=0.1)
    with pytest.raises(ValueError, match=r'needs "z" for step 1.*future_data'):
        fit.forecast(2, future_data=NEW[["x"]][:2])


def test_a_simulation_follows_new_covariates():
    fit, frame = fitted(), plain.simulated("normal", 20_000, seed=2)
    y, states = fit.model.simulate(len(frame), data=frame)
    again = rx.fit_hmm(y, data=frame, start=fit.model)
    assert (abs(again.params - fit.params) < 3.5 * again.se).all()
    assert (again.decode() == states).mean() > 0.9


def test_an_autoregression_feeds_on_its_own_draws():
    rng, y = np.random.default_rng(3), np.zeros(400)
    for t in range(1, 400):
        y[t] = 1 + 0.8 * y[t - 1] + rng.normal()
    fit = rx.fit_hmm(pd.Series(y, name="y"), "normal", 1, formulas={"mean": "~ lag(y)"})
    (a, b), sd, powers = fit.model.emission.mean[0], fit.params["sd[0]"], np.arange(5)
    found = fit.forecast(5)
    mean = a * (b**powers).cumsum() + b ** (powers + 1) * y[-1]
    upper = mean + 1.96 * sd * np.sqrt((b ** (2 * powers)).cumsum())
    assert found.iloc[0, :3].tolist() == pytest.approx(
        [mean[0], 2 * mean[0] - upper[0], upper[0]], abs=1e-3
    )
    assert found[["mean", "upper"]].T.to_numpy() == pytest.approx(np.array([mean, upper]), abs=0.15)
    drawn = fit.model.simulate(600)[0]
    assert np.polyfit(drawn[:-1], drawn[1:], 1)[0] == pytest.approx(b, abs=0.08)
    with pytest.raises(ValueError, match="cannot be redrawn"):
        fit.conf_int(method="bootstrap")


@pytest.mark.parametrize("formulas", [("~ z", "~ x"), ("~ lag(y) + lag(z, 2)", "~ lag(x, -1)")])
def test_a_stream_carries_on(formulas):
    fit, frame = fitted(*formulas), FRAME[:60]
    stream = fit.stream(frame.y[:50], data=frame[:50])
    found = [stream.update(row.y, data=row) for _, row in frame[50:].iterrows()]
    assert np.array(found) == pytest.approx(fit.filter(frame.y, data=frame)[50:].to_numpy())
    assert stream.loglik == pytest.approx(fit.model.loglik(frame.y, data=frame))
    expected = fit.forecast(8, frame.y, data=frame, future_data=NEW)
    assert stream.forecast(8, future_data=NEW).to_numpy() == pytest.approx(expected.to_numpy())
    with pytest.raises(ValueError, match="missing"):
        stream.update(1.0)


RICH = FRAME.assign(kind=np.resize(["b", "a", "c"], 500), month=np.arange(500) % 4)
RICH["wind speed"], RICH["wet"] = RICH.x**2, RICH.z > 0.5
RICH["size"] = pd.Categorical(np.resize([3, 1, 1, 3, 3], 500), [3, 2, 1])


@pytest.mark.parametrize(
    "formula",
    [
        "~ kind * wet + C(month) + size",
        "~ scale(x) + poly(z, 2) + np.sin(2 * np.pi * month / 4)",
        "~ 0 + C(kind, contr.sum) + log(`wind speed`)",
        "~ bs(z, df=4) + cr(x, df=3, constraints='center') + I(kind == 'a')",
    ],
)
@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
def test_a_saved_design_gives_other_rows_the_same_terms(formula, tmp_path):
    fit = rx.fit_hmm(RICH.y, "normal", 1, data=RICH, formulas={"mean": formula})
    fit.save(tmp_path / "fit.json")
    some = RICH[RICH.kind == "c"][:9].astype({"size": int})
    for other in (rx.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit.without_data()))):
        assert other.model == fit.model
        assert other.summary() == fit.summary()
        found = other.residuals(some.y, data=some)
        assert found.to_numpy() == pytest.approx(fit.residuals()[some.index])


def test_new_data_is_checked():
    fit = rx.fit_hmm(RICH.y, "normal", 1, data=RICH, formulas={"mean": "~ kind + C(month) + x"})
    for change, words in [
        ({"kind": RICH.kind.mask(RICH.index == 4, "d")}, 'kind is "d" in row 5'),
        ({"month": RICH.month + 1}, r'C\(month\) is "4" in row 4'),
        ({"x": "tall"}, 'Column "x" is "tall" in row 1'),
    ]:
        with pytest.raises(ValueError, match=words):
            fit.decode(RICH.y, data=RICH.assign(**change))
    one = fit.stream().update(1.0, data={"kind": "a", "month": 1, "x": 2})
    assert one.tolist() == [1]
    with pytest.raises(ValueError, match="`data=`"):
        fit.decode(RICH.y)
    with pytest.raises(ValueError, match="different indexes"):
        fit.decode(RICH.y, data=RICH[::-1])


@pytest.mark.parametrize(
    "code",
    [
        "open('MARK', 'w')",
        "I(x.to_csv('MARK'))",
        "np.save('MARK', x)",
        "{__import__('pathlib').Path('MARK').touch()}",
        "I([open('MARK', 'w') for _ in x])",
        "I((lambda: open('MARK', 'w'))())",
        "I(f\"{open('MARK', 'w')}\")",
        "center(x == '\" + open(chr(77), chr(119)).name + \"')",
        "scale(x, _state=x)",
        "I(x + 9**9**9)",
        "I(open('MARK', 'w').close())",
        "center(x == b'a')",
    ],
)
@pytest.mark.parametrize("form", ["~ x + {}", "{} ~ x", "{} + `~`", "~ x + {0} - {0}"])
def test_a_formula_in_a_file_cannot_run_code(code, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted().save("fit.json")
    document = json.loads((tmp_path / "fit.json").read_text())
    document["hmm"]["transition"]["design"]["formula"] = form.format(code)
    (tmp_path / "fit.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="cannot hold"):
        rx.load("fit.json")
    with pytest.raises(ValueError, match="cannot hold"):
        fitted(transition=form.format(code))
    assert [path.name for path in tmp_path.iterdir()] == ["fit.json"]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("(x + z) ** 1000", "over 200 terms"),
        ("x ** 1_000_000_000", "whole number"),
        ("bs(x, df=1000000000)", "over 200 terms"),
        ("bs(x, None, None, 1000000000)", "over 200 terms"),
        ("cr(x, df=100000 * 100000)", "plain numbers"),
        ("poly(x, --1000000000)", "plain numbers"),
        ("bs(x, df=150):bs(z, df=150)", "over 200 terms"),
        ("poly(poly(x, 150, raw=True), 150, raw=True)", "stand alone"),
        ("lag(x, 1000000000)", "up to 10,000"),
        ("I(x + [1] * 100000000000)", "cannot hold"),
        ("bs(x, knots=[1] * 100000000000)", "cannot hold"),
        ("maximum(x, [[1], [2]])", "cannot hold"),
        ("I(x == 'a' * 100000000000)", "arithmetic on a label"),
        ("I(x == '%99999999999d' % 1)", "arithmetic on a label"),
        ("I(where(x < 9, 9, None) ** 9999999999)", "cannot hold"),
        ("I(x + square(square(9999999999 * 9999999999)))", "cannot hold"),
    ],
)
def test_a_formula_in_a_file_cannot_exhaust_memory(formula, words, tmp_path):
    fitted().save(path := tmp_path / "fit.json")
    path.write_text(path.read_text().replace('"~ x"', json.dumps(formula)))
    with pytest.raises(ValueError, match=words):
        rx.load(path)


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("clip(x, 0, None)", "maximum(x, 0)"),
        ("scale(poly(x, 2))", "x + I(x * x)"),
        ("bs(x, df=2 + 2)", "bs(x, df=4)"),
        ("C(label + 's')", "I(x > 0)"),
    ],
)
def test_those_limits_leave_modest_formulas_alone(formula, same, tmp_path):
    data = FRAME.assign(label=np.where(FRAME["x"] > 0, "up", "down"))
    y = np.random.default_rng(11).normal(size=len(data))
    fit, other = (
        rx.fit_hmm(y, "normal", 1, data=data, formulas={"mean": f}) for f in (formula, same)
    )
    fit.save(tmp_path / "fit.json")
    assert rx.load(tmp_path / "fit.json").model.loglik(y, data=data) == pytest.approx(other.loglik)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("C(x)", "500 levels"),
        ("C(a):C(b):C(c):C(d)", "over 200 terms"),
        ("I(label * 100000000000 == 'a')", "holds labels"),
        ("C(x > 99)", "constant"),
    ],
)
def test_nor_can_one_whose_size_depends_on_the_data(formula, words):
    codes = np.random.default_rng(0).integers(150, size=(4, len(FRAME)))
    data = FRAME.assign(label="a", **dict(zip("abcd", codes, strict=True)))
    with pytest.raises(ValueError, match=words):
        rx.fit_hmm(data.y, "normal", 2, data=data, formulas={"mean": formula})


def test_nor_can_the_knots_in_a_file(tmp_path):
    fitted(transition="~ bs(x, df=3)").save(path := tmp_path / "fit.json")
    document = json.loads(path.read_text())
    document["hmm"]["transition"]["design"]["states"]["bs(x, df=3)"]["knots"] *= 1000
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="knots"):
        rx.load(path)


@pytest.mark.parametrize("formula", ["z", "~z+x+z", " ~ lag(z,2) + x + lag(y) + lag(x, -1)"])
def test_a_plain_sum_means_what_formulaic_makes_of_it(formula):
    ours, theirs = (fitted(mean=text).params for text in (formula, formula + " + 1"))
    pd.testing.assert_series_equal(ours, theirs)


def test_a_plain_sum_does_not_load_formulaic():
    fit = "rx.fit_hmm([1, 4, 2, 7], 'normal', 1, data={'x': [0, 1, 3, 2]}, formulas={'mean': 'x'})"
    code = f"import sys, regimix as rx; {fit}; assert 'formulaic' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
