"""Formulas in mixtures, tests, plots and commands."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import plain_covariates as plain
import pytest
from scipy import special, stats
from test_cli import run, strict, table  # noqa: F401

import regimix as rx
from regimix.plots import style

FRAME = plain.simulated("normal", 500, seed=0).assign(kind=np.resize(["a", "b", "c"], 500))


@cache
def fitted(cov_type=None, offset=0.0, **formulas):
    frame = FRAME.assign(x=FRAME.x + offset)
    return rx.fit_hmm(
        frame[["y"]].assign(**frame), {"y": "normal"}, 2, formulas=formulas, cov_type=cov_type
    )


def test_a_mixture_finds_crossing_lines():
    rng = np.random.default_rng(0)
    x, second = rng.uniform(1998, 2002, 400), rng.random(400) < 0.4
    frame = pd.DataFrame(
        {"x": x, "y": np.where(second, 1, -1) * (x - 2000) + rng.normal(0, 0.3, 400)}
    )
    fit = rx.fit_mixture(frame.y, classes=range(1, 4), data=frame, formulas={"mean": "~ x"})
    (a, b), sd = fit.model.emission.mean.T, fit.model.emission.sd
    assert sorted(b) == pytest.approx([-1, 1], abs=0.07)
    joint = fit.model.weights * stats.norm.pdf(frame[["y"]], a + b * x[:, None], sd)
    assert fit.loglik == pytest.approx(np.log(joint.sum(axis=1)).sum())
    assert fit.posterior.to_numpy() == pytest.approx(joint / joint.sum(axis=1, keepdims=True))
    y = fit.model.simulate(400, data=frame)[0]
    again = rx.fit_mixture(y, data=frame, start=fit.model)
    assert (abs(again.params - fit.params) < 3.5 * again.se).all()


def test_a_grouped_mixture_of_counts_has_the_plain_likelihoods_curvature(tmp_path):
    rng = np.random.default_rng(1)
    groups, z, exposure = np.arange(300) // 5, rng.normal(3, 1, 300), rng.uniform(1, 2, 300)
    y = rng.poisson(exposure * np.exp(np.where(groups % 3, 0.3 * z, 3 - 0.2 * z)))
    rows = {"groups": groups, "data": {"z": z}, "exposure": exposure}
    fit = rx.fit_mixture(y, "poisson", 2, **rows, formulas={"rate": "~ z"}, cov_type="observed")

    def loglik(weight, *coefficients):
        a, b = np.reshape(coefficients, (2, 2)).T
        each = stats.poisson.logpmf(y[:, None], exposure[:, None] * np.exp(a + b * z[:, None]))
        joint = each.reshape(60, 5, 2).sum(axis=1) + np.log([1 - weight, weight])
        return special.logsumexp(joint, axis=1).sum()

    point, cov = fit.params.to_numpy()[1:], fit.cov.to_numpy()[1:, 1:]
    move = 0.01 * np.sqrt(cov.diagonal())
    fall = 2 * fit.loglik - loglik(*point + move) - loglik(*point - move)
    assert fall == pytest.approx(move @ np.linalg.solve(cov, move), rel=1e-3)
    fit.save(tmp_path / "fit.json")
    classes = rx.load(tmp_path / "fit.json").model.classify(y, **rows)
    pd.testing.assert_frame_equal(classes, fit.groups)
    assert classes.outlier.max() < 4


@pytest.mark.parametrize("offset", [0.0, 1e5])
def test_effects_follow_from_the_coefficients(offset):
    fit, usual = (fitted(offset=by, transition="~ x + z", mean="~ x") for by in (offset, 0.0))
    found = fit.effects("x", [offset + 1, offset + 3], at={"z": 0.5})
    terms, cells = np.array([[1, 1, 0.5], [1, 3, 0.5]]), usual.params.index[:3]
    logit = terms @ usual.params[cells]
    se = np.sqrt(np.vecdot(terms @ usual.cov.loc[cells, cells].to_numpy(), terms))
    expected = special.expit([logit, logit - 1.959964 * se, logit + 1.959964 * se])
    leaving = found.loc["transition[0,1]"]
    assert leaving[["estimate", "lower", "upper"]].T.to_numpy() == pytest.approx(expected, rel=1e-3)
    back = found.loc["transition[1,0]"].estimate
    share = found.loc["stationary[1]"].estimate
    assert share.to_numpy() == pytest.approx(leaving.estimate / (leaving.estimate + back))
    a, b = usual.model.emission["y"].mean[1]
    assert found.loc["y.mean[1]"].estimate.tolist() == pytest.approx([a + b, a + 3 * b], rel=1e-5)
    assert fit.derived().se.to_numpy() == pytest.approx(usual.derived().se.to_numpy(), rel=1e-3)


def test_a_remote_covariate_withholds_the_errors_that_rounding_would_spoil():
    fit = fitted(offset=1e9, transition="~ x")
    assert fit.se.notna().all()
    assert fit.derived().se.isna().all()
    assert any("millions of standard deviations" in note for note in fit.notes)


@pytest.mark.parametrize("cov_type", [None, "sandwich"])
def test_a_likelihood_ratio_tests_further_terms(cov_type):
    constant, moving = fitted(cov_type, mean="~ z"), fitted(cov_type, mean="~ z", transition="~ x")
    noise = fitted(cov_type, mean="~ z + kind", transition="~ x")
    assert rx.likelihood_ratio(constant, moving).p < 1e-3
    test = rx.likelihood_ratio(moving, noise)
    assert test.df == 4
    assert test.p == pytest.approx(
        stats.chi2.sf(2 * (noise.loglik - moving.loglik), 4), abs=0.15 * bool(cov_type) + 1e-9
    )
    with pytest.raises(ValueError, match="different data"):
        rx.likelihood_ratio(constant, fitted(cov_type, mean="~ z + lag(y)"))
    with pytest.raises(ValueError, match="Only the smaller fit has z"):
        rx.likelihood_ratio(constant, fitted(cov_type, mean="~ x + kind"))


def test_the_plot_draws_the_effects():
    fit, ax = fitted(transition="~ x"), style.figure(5, 3).subplots()
    rx.plots.effects(fit, "x", "stationary", ax=ax)
    expected = fit.effects().loc["stationary[1]"]
    assert ax.lines[1].get_ydata() == pytest.approx(expected.estimate)
    assert ax.collections[1].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        expected.upper.max()
    )


@pytest.fixture
def command(run):  # noqa: F811
    FRAME.assign(t=np.arange(500), wet=FRAME.z > 0.5).round(4).to_csv("rows.csv", index=False)
    return run


def test_the_commands_carry_covariates_from_fit_to_forecast(command):
    frame, formulas = (
        pd.read_csv("rows.csv"),
        {"transition": "~ x", "mean": "~ kind + wet + t + lag(y)"},
    )
    plan = frame[:3].drop(columns="y").assign(t=frame.t[:3] + len(frame))
    plan.to_csv("next.csv", index=False)
    fit = rx.fit_hmm(frame.y, "normal", 2, data=frame, formulas=formulas)
    given = " ".join(f"--formula '{name} {text}'" for name, text in formulas.items())
    line = f"hmm rows.csv --column y --time t --family normal --states 2 {given} --save fit.json"
    found = strict(command(f"{line} --json --report fit.html --forecast 3 --future-data next.csv"))
    assert found["params"]["mean[1,kind[T.b]]"]["se"] == pytest.approx(fit.se["mean[1,kind[T.b]]"])
    assert "What depends on kind" in Path("fit.html").read_text()
    assert "left out" not in Path("fit.html").read_text()
    assert "Forecast, with 95% intervals" in Path("fit.html").read_text()

    assert table(command("decode fit.json rows.csv")).state.tolist() == fit.decode().tolist()
    forecast = table(command("forecast fit.json rows.csv --steps 3 --future-data next.csv"))
    assert forecast["mean"].to_numpy() == pytest.approx(fit.forecast(3, future_data=plan)["mean"])
    drawn = table(command("simulate fit.json --data next.csv"))
    assert drawn.y.to_numpy() == pytest.approx(fit.model.simulate(3, data=plan)[0])
    assert "--future-data" in command("forecast fit.json rows.csv", status=2)
    assert "--data" in command("simulate fit.json -n 5", status=2)


def test_the_mixture_command_takes_formulas(command):
    line = "mixture rows.csv --column y --classes 2 --formula 'mean ~ z + kind'"
    command(f"{line} --save fit.json --out fitted.csv --report fit.html")
    again = table(command("mixture rows.csv --model fit.json"))
    pd.testing.assert_frame_equal(again, pd.read_csv("fitted.csv"))


def test_a_stray_word_does_not_turn_numbers_into_labels(command):
    FRAME.assign(x=FRAME.x.astype(object).mask(FRAME.index == 9, "calm")).to_csv(
        "bad.csv", index=False
    )
    line = "hmm bad.csv --column y --family normal --states 2 --formula 'transition ~ x'"
    assert '"calm" in row 10' in command(line, status=2)
