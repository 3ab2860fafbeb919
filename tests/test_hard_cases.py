"""Small inputs of kinds that break other libraries. `cases.json` describes each one."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regimix as rx

FOLDER = Path(__file__).parent / "data" / "hard"
CASES = {case["id"]: case for case in json.loads((FOLDER / "cases.json").read_text())["cases"]}
FAMILY = {"gaussian": "normal", "gaussian_full": "mvnormal", "gaussian_spherical": "mvnormal"}

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")


def data(number):
    about = CASES[number]["data"]
    types = dict.fromkeys(about["value_columns"], about["dtype"])
    frame = pd.read_csv(FOLDER / CASES[number]["file"], dtype=types, skip_blank_lines=False)
    return frame[about["value_columns"]].squeeze(axis=1)


def model(number):
    given = CASES[number]["model"]["parameters"] or CASES[number]["model"]["start"]
    if "rates" in given:
        emission = rx.Poisson(given["rates"])
    elif "sds" in given:
        emission = rx.Normal(given["means"], given["sds"])
    elif "covariances" in given:
        emission = rx.MVNormal(given["means"], given["covariances"])
    else:
        emission = rx.Categorical(given["emission"], given.get("symbols"))
    return rx.HMM(emission, given["transition"], given["initial"])


def fit(number, initial="free", **options):
    about = CASES[number]["model"]
    family, start = FAMILY.get(about["family"], about["family"]), about["start"] and model(number)
    return rx.fit_hmm(
        data(number), family, about["states"], initial=initial, start=start, **options
    )


def expect(number, **results):
    for name, result in results.items():
        value, tolerance, compare = CASES[number]["values"][name].values()
        if compare == "at_least":
            assert result >= value - tolerance
        else:
            rtol, atol = (tolerance, 0) if compare == "rel" else (0, tolerance)
            assert_allclose(result, value, rtol=rtol, atol=atol, err_msg=name)


def expect_estimates(number, result):
    emission = result.model.emission
    found = {"loglik": result.loglik, "transition": result.model.transition}
    found |= {"n_parameters": result.n_params, "aic": result.aic, "bic": result.bic}
    found |= {f"{kind}s": getattr(emission, kind, None) for kind in ("mean", "sd", "rate")}
    found |= {"observed_rows": result.n}
    assert result.converged
    expect(number, **{name: found[name] for name in found.keys() & CASES[number]["values"].keys()})


@pytest.mark.parametrize("number", ["01", "02", "05", "08", "10", "12", "17", "18", "21", "24"])
def test_the_maximum_with_a_free_start(number):
    expect_estimates(number, fit(number))


@pytest.mark.parametrize("seed", range(10))
def test_states_come_in_one_order(seed):
    expect_estimates("16", fit("16", seed=seed))


@pytest.mark.parametrize("number", ["05", "08", "10", "12", "16", "18", "21"])
def test_standard_errors_with_a_stationary_start(number):
    result = fit(number, initial=None)
    se = {"switch": result.se[["transition[0,1]", "transition[1,0]"]]}
    se |= {f"{kind}s": result.se.filter(like=kind) for kind in ("mean", "sd", "rate")}
    expect(number, stationary_loglik=result.loglik)
    expect(number, **{f"stationary_se_{name}": se[name] for name in se if len(se[name])})
    assert not result.warnings


@pytest.mark.parametrize(("number", "name"), [("01", "transition[2,0]"), ("02", "mean[2]")])
def test_what_the_data_never_shows_has_no_standard_error(number, name):
    result = fit(number)
    assert result.status[name] == "unidentified"
    assert np.isnan(result.se[name])
    assert any(name in sentence for sentence in result.warnings)


def test_a_second_state_that_adds_nothing():
    result = fit("23", initial=None)
    expect("23", loglik=result.loglik)
    assert result.se.filter(like="transition").isna().all()
    assert result.warnings
    one = rx.fit_hmm(data("23"), "poisson", 1)
    expect("23", one_state_loglik=one.loglik, one_state_rate=one.params["rate[0]"])
    assert one.bic < result.bic


def test_a_stuck_reading_is_reported_and_never_fitted():
    result = fit("04")
    assert any("collapsed" in sentence for sentence in result.warnings)
    assert np.isfinite(result.params).all()
    assert not result.converged or result.model.emission.sd.min() > 0.01


@pytest.mark.parametrize(
    ("number", "message"),
    [("03", '"y1", "y2", "y3" are collinear'), ("31", "2.5 in row 21"), ("33", "is constant")],
)
def test_data_with_no_maximum_is_refused(number, message):
    with pytest.raises(ValueError, match=message):
        fit(number)


def test_a_fit_repeats_and_an_iteration_limit_is_reported():
    assert_array_equal(fit("17").params, fit("17").params)
    stopped = fit("18", max_iter=2)
    assert not stopped.converged
    assert stopped.se.isna().all()
    assert "max_iter" in stopped.warnings[0]


def test_structural_zeros():
    ids = pd.read_csv(FOLDER / CASES["27"]["file"])["sequence"]
    result = fit("27", initial=None, sequences=ids)
    expect_estimates("27", result)
    assert_array_equal(result.model.transition == 0, model("27").transition == 0)
    assert (result.status[result.params == 0] == "fixed").all()
    assert result.model.decode(data("27"), sequences=ids).groupby(ids).is_monotonic_increasing.all()


@pytest.mark.parametrize("number", ["06", "07", "25", "26", "29"])
def test_likelihoods(number):
    expect(number, loglik=model(number).loglik(data(number)))


def test_states_where_scaling_underflows():
    expect("06", posterior_row_78=model("06").smooth(data("06")).iloc[77])
    expect("07", posterior_row_6=model("07").smooth(data("07")).iloc[5])
    expect("07", viterbi_path=model("07").decode(data("07")))


def test_unknown_and_impossible_symbols():
    for y in (data("13"), data("13").replace(7, -1)):
        with pytest.raises(ValueError, match="in row 6"):
            model("13").loglik(y)
    assert model("14").loglik(data("14")) == -np.inf
    for call in (model("14").decode, lambda y: rx.fit_hmm(y, start=model("14"))):
        with pytest.raises(ValueError, match="row 5"):
            call(data("14"))


def test_a_reducible_chain_has_no_one_stationary_law():
    with pytest.raises(ValueError, match="not unique"):
        model("29").stationary  # noqa: B018


def test_sampling():
    y, states = model("26").simulate(100_000)
    expect("26", share_state_0=1 - states.mean(), column_means=y.mean(0), column_variances=y.var(0))


def test_forty_states_need_no_array_of_rows_by_states_by_states():
    y = np.tile(data("20"), 100)
    tracemalloc.start()
    loglik, _ = model("20").loglik(y), model("20").smooth(y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expect("20", loglik=loglik)
    assert peak < 400e6
