"""Where covariates, dates, sequences and exposure meet."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_cli import run, table  # noqa: F401

import regimix as rx

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2024-01-01", periods=102, name="day")
SHOPS = pd.DataFrame({"shop": ["q", "p"] * 102, "day": DAYS.repeat(2), "x": RNG.normal(size=204)})
SHOPS["n"] = RNG.poisson(np.exp(1 + SHOPS.x))
PAST, PLAN = SHOPS[:200], SHOPS[200:].drop(columns="n").iloc[[0, 2, 1, 3]]


@cache
def fitted():
    rows = {"sequences": PAST.shop, "time": PAST.day, "formulas": {"rate": "~ x"}}
    return rx.fit_hmm(PAST, {"n": "poisson"}, 1, **rows)


def expected_means():
    return np.exp(fitted().model.emission["n"].rate[0] @ [np.ones(4), PLAN.x])


@pytest.mark.parametrize(
    "plan",
    [PLAN, PLAN[["x"]], PLAN.set_index(["shop", "day"]), PLAN.astype({"day": str}).to_dict("list")],
)
def test_a_plan_in_order_is_taken(plan):
    found = fitted().forecast(2, future_data=plan)
    assert found["mean"].to_numpy() == pytest.approx(expected_means())


@pytest.mark.parametrize(
    "plan",
    [
        PLAN.sort_values(["shop", "day"]),
        PLAN.sort_values("day").set_index("shop"),
        PLAN.iloc[[1, 0, 3, 2]],
        PLAN.set_index("day")[["x"]].shift(freq="D").rename_axis(None),
        PLAN[["day", "x"]][1::-1],
    ],
)
def test_a_plan_for_other_sequences_or_days_is_refused(plan):
    with pytest.raises(ValueError, match=r"forecast is for q, 2024-04-1\d, but .*future_data"):
        fitted().forecast(2, future_data=plan)


def test_exposure_for_other_days_is_refused():
    model, y = rx.HMM(rx.Poisson([3]), [[1]]), pd.Series(1, DAYS[:100])
    hours = pd.Series([2, 5], DAYS[100:])
    assert model.forecast(y, 2, future_exposure=hours)["mean"].tolist() == [6, 15]
    with pytest.raises(ValueError, match="future_exposure"):
        model.forecast(y, 2, future_exposure=hours[::-1])


def test_the_commands_check_a_plan_and_report_its_forecast(run):  # noqa: F811
    PAST.to_csv("past.csv", index=False)
    how = "--column n --family poisson --states 1 --sequence shop --time day --formula rate~x"
    for plan in (PLAN, PLAN[["x"]]):
        plan.to_csv("plan.csv", index=False)
        run(f"hmm past.csv {how} --save fit.json")
        found = table(run("forecast fit.json past.csv --steps 2 --future-data plan.csv"))
        assert found["mean"].to_numpy() == pytest.approx(expected_means(), rel=1e-5)
    run(f"hmm past.csv {how} --forecast 2 --future-data plan.csv --report fit.html")
    assert "Forecast, with 95% intervals" in Path("fit.html").read_text()
    for plan in (PLAN[::-1][["shop", "x"]], PLAN[::-1][["day", "x"]]):
        plan.to_csv("plan.csv", index=False)
        said = run("forecast fit.json past.csv --steps 2 --future-data plan.csv", status=2)
        assert "is for q, 2024-04-10" in said


def test_other_data_is_read_by_the_fits_ids_and_times():
    found = fitted().forecast(2, PAST[::-1].sort_values("shop", ascending=False), future_data=PLAN)
    pd.testing.assert_frame_equal(found, fitted().forecast(2, future_data=PLAN))
    assert len(fitted().regimes(PAST, sequences=None, time=False)) == 1


def test_a_transformed_column_is_not_taken_for_its_namesake():
    with pytest.raises(ValueError, match='"n" differs between `data=` and the observations'):
        rx.fit_hmm(np.log1p(PAST.n), "normal", 1, data=PAST, formulas={"mean": "~ lag(n)"})
    held_out = PAST.n.mask(PAST.index % 2 == 0)
    assert rx.fit_hmm(held_out, "normal", 1, data=PAST, formulas={"mean": "~ lag(n)"}).n == 100


@pytest.mark.parametrize("formulas", [None, {"rate": "~ x"}])
def test_rows_of_no_exposure_neither_count_nor_have_residuals(formulas):
    is_open = (PAST.index % 4 > 0).astype(float)
    rows = {"exposure": is_open, "data": formulas and PAST[["x"]], "formulas": formulas}
    fit = rx.fit_hmm(PAST.n * is_open, "poisson", 1, **rows)
    assert fit.n == rx.fit_mixture(PAST.n * is_open, "poisson", 1, **rows).n == 150
    assert fit.residuals().notna().tolist() == is_open.astype(bool).tolist()


def test_truth_values_mean_the_same_in_a_forecast_as_in_the_fit():
    frame = PAST.assign(a=PAST.x > 0, b=PAST.shop == "q")
    formulas = {"rate": "~ a + I(~b) + I(a + b)"}
    fit = rx.fit_hmm(frame.n, "poisson", 1, data=frame, formulas=formulas)
    means = frame.groupby(["a", "b"], as_index=False).n.mean()
    for plan in (means, means.astype(float)):
        assert fit.forecast(4, future_data=plan)["mean"].tolist() == pytest.approx(means.n.tolist())
    assert fit.effects("a").index.get_level_values("a").tolist() == [False, True]


def test_counts_that_feed_on_themselves_say_what_to_write():
    y = pd.Series(np.random.default_rng(0).poisson(np.resize([3] * 15 + [12] * 5, 200)), name="y")
    with pytest.raises(ValueError, match="log1p"):
        rx.fit_hmm(y, "poisson", 1, formulas={"rate": "~ lag(y)"}).forecast(60)
    tame = rx.fit_hmm(y, "poisson", 1, formulas={"rate": "~ log1p(lag(y))"}).forecast(60)
    assert tame["mean"].iloc[-1] == pytest.approx(y.mean(), rel=0.2)


@pytest.mark.parametrize("formula", ["~ log(pi)", "~ I(pi * x)", "~ pi + sin(pi * x)"])
def test_a_column_called_pi_is_not_taken_for_the_number(formula):
    frame = PAST.assign(pi=PAST.index + 1)
    with pytest.raises(ValueError, match=r"pi .* the number"):
        rx.fit_hmm(frame.n, "poisson", 1, data=frame, formulas={"rate": formula})
    clear = {"rate": "~ pi + I(lag(pi) ** 2) + sin(np.pi * x)"}
    assert rx.fit_hmm(frame.n, "poisson", 1, data=frame, formulas=clear).n_params == 4


@pytest.mark.parametrize(
    "formula", ["*".join(f"x{n}" for n in range(40)), "(a + b + c)**40", "poly(x, 100000)"]
)
def test_a_vast_formula_is_refused_before_it_is_expanded(formula):
    with pytest.raises(ValueError, match="200 terms"):
        rx.fit_hmm(PAST.n, "poisson", 1, data=PAST, formulas={"rate": formula})


def test_business_days_as_text_across_daylight_saving():
    days = pd.bdate_range("2024-03-01", "2024-04-30", tz="Europe/Paris")
    fit = rx.fit_hmm(np.arange(len(days)) % 5, "poisson", 1, time=days.astype(str))
    assert (fit.step, fit.notes) == ("B", [])
