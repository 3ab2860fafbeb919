"""Fits with formulas, against plain recursions, SciPy's densities and published fits."""

import json
import warnings

import numpy as np
import pandas as pd
import plain_covariates as plain
import pytest
import references

import regimix as rx
from regimix.engines import Threads
from regimix.models.logits import LogitLikelihood
from regimix.models.passes import Passes

MOVES = {"transition": "~ x"}
BOTH = MOVES | {"mean": "~ z"}
quiet = pytest.mark.filterwarnings("ignore::regimix.FitWarning")


def fit(frame, formulas, family="normal", states=2, **options):
    return rx.fit_hmm(frame.y, family, states, data=frame, formulas=formulas, **options)


def free_parameters(found, frame, family, free=False):
    """The names of the free parameters, and each row's plain log-likelihood as their function."""
    last = ("initial[1]", "transition[0,0]", "transition[1,1]", *["initial[0]"] * (not free))
    names = [name for name in found.params.index if name not in last]

    def logliks(point):
        params = dict(zip(names, point, strict=True))
        for name, other in zip(
            last, ["initial[0]", "transition[0,1]", "transition[1,0]"], strict=False
        ):
            if other in params:
                params[name] = 1 - params[other]
        return plain.forward(params, frame, family, free=free)[0]

    return names, logliks


@pytest.mark.parametrize(
    ("family", "formulas", "initial"),
    [
        ("normal", BOTH | {"sd": "~ z + x"}, "stationary"),
        ("normal", {"sd": "~ z"}, "stationary"),
        ("poisson", MOVES | {"rate": "~ z"}, "free"),
        ("binomial", {"prob": "~ z"}, "stationary"),
        ("gamma", {"mean": "~ z"}, "stationary"),
        ("vonmises", {"mean": "~ z", "concentration": "~ z"}, "stationary"),
    ],
)
def test_a_fit_is_the_plain_likelihoods_maximum_with_its_curvature(family, formulas, initial):
    frame = plain.simulated(family, 240, seed=1, lengths=20)
    frame.loc[[3, 50, 51], "y"] = np.nan
    trials = 8 if family == "binomial" else None
    found = fit(frame, formulas, family, sequences=frame.id, initial=initial, trials=trials)
    names, logliks = free_parameters(found, frame, family, initial == "free")
    point, se = found.params[names].to_numpy(), found.se[names].to_numpy()
    assert (found.converged, found.n, found.n_params) == (True, 237, len(names))
    assert found.loglik == pytest.approx(logliks(point).sum(), abs=1e-8)
    again = found.model.loglik(frame.y, data=frame, sequences=frame.id, trials=trials)
    assert again == pytest.approx(found.loglik, abs=1e-8)
    # Along three directions, a step of 0.01 se changes the log-likelihood as the covariance says.
    cov = found.cov.loc[names, names].to_numpy()
    for move in np.random.default_rng(0).normal(size=(3, len(names))) * se / 100:
        up, down = (logliks(point + sign * move).sum() - found.loglik for sign in (1, -1))
        assert up + down == pytest.approx(-move @ np.linalg.solve(cov, move), rel=2e-3)
        assert abs(up - down) < 0.1 * abs(up + down)


def test_a_long_series_recovers_the_truth_on_any_number_of_threads():
    frame = plain.simulated("normal", 40_000, seed=2)
    one, two = (fit(frame, BOTH | {"sd": "~ z"}, threads=threads) for threads in (1, 2))
    truth = [-4, 1, 0.5, -1, 0, 0.3, 0, 0.3, 3, -0.2, -0.3, -0.2]
    assert (abs(one.params - truth) < 3.5 * one.se).all()
    assert one.params.equals(two.params)
    assert one.loglik == pytest.approx(
        plain.forward(one.params, frame, "normal")[0].sum(), abs=1e-6
    )
    for cov_type in ("sandwich", "expected"):
        other = fit(frame, None, start=one.model, cov_type=cov_type)
        assert other.se.to_numpy() == pytest.approx(one.se.to_numpy(), rel=0.15)


def test_the_sandwich_is_built_from_each_sequences_score():
    frame = plain.simulated("normal", 300, seed=3, lengths=10)
    observed = fit(frame, BOTH, sequences=frame.id)
    sandwich = fit(frame, BOTH, sequences=frame.id, cov_type="sandwich")
    names, logliks = free_parameters(observed, frame, "normal")
    point, steps = observed.params.to_numpy(), 1e-5 * np.eye(len(names))
    rows = np.array([logliks(point + step) - logliks(point - step) for step in steps]) / 2e-5
    scores = rows.reshape(len(names), 30, 10).sum(axis=2)
    expected = observed.cov.to_numpy() @ (scores @ scores.T * 30 / 29) @ observed.cov.to_numpy()
    assert sandwich.se.to_numpy() == pytest.approx(np.sqrt(expected.diagonal()), rel=1e-3)


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1.0), (0.0, 1e-12), (3e14, 1e12)])
def test_a_covariates_units_change_only_its_coefficients(offset, unit):
    frame = plain.simulated("poisson", 500, seed=4).round(2)
    formulas = MOVES | {"rate": "~ z"}
    usual = fit(frame, formulas, "poisson")
    moved = fit(
        frame.assign(x=offset + unit * frame.x, z=offset + unit * frame.z), formulas, "poisson"
    )
    assert moved.loglik == pytest.approx(usual.loglik, abs=1e-5)
    assert moved.params[1::2].to_numpy() * unit == pytest.approx(usual.params[1::2], rel=1e-4)
    assert moved.se[1::2].to_numpy() * unit == pytest.approx(usual.se[1::2], rel=1e-4)
    intercepts = moved.params[::2].to_numpy() + offset * moved.params[1::2].to_numpy()
    assert intercepts == pytest.approx(usual.params[::2], abs=1e-4)


@pytest.mark.parametrize(
    ("options", "n_params", "equal"),
    [
        ({"tied": ["z"]}, 9, ("mean[0,z]", "mean[1,z]")),
        ({"tied": ["mean[Intercept]"]}, 9, ("mean[0,Intercept]", "mean[1,Intercept]")),
        ({"tied": ["transition[x]"]}, 9, ("transition[0,1,x]", "transition[1,0,x]")),
        ({"fixed": {"mean[0,Intercept]": 0.25}}, 9, ("mean[0,Intercept]", 0.25)),
        ({"fixed": {"transition[1,0,x]": -1}}, 9, ("transition[1,0,x]", -1)),
    ],
)
@quiet
def test_ties_and_fixed_values_hold_in_the_users_units(options, n_params, equal):
    frame = plain.simulated("normal", 300, seed=5)
    found = fit(frame, BOTH, **options)
    assert (found.converged, found.n_params) == (True, n_params)
    assert found.params[equal[0]] == pytest.approx(
        found.params.get(str(equal[1]), equal[1]), abs=1e-12
    )
    assert found.loglik == pytest.approx(plain.forward(found.params, frame, "normal")[0].sum())


def test_one_state_is_least_squares():
    frame = plain.simulated("normal", 200, seed=6)
    frame["kind"] = np.resize(["a", "b", "c"], 200)
    found = fit(frame, {"mean": "~ z + kind"}, states=1)
    terms = np.column_stack([np.ones(200), frame.z, frame.kind == "b", frame.kind == "c"])
    expected, (squares,), *_ = np.linalg.lstsq(terms, frame.y)
    assert found.model.emission.mean[0] == pytest.approx(expected, abs=1e-6)
    se = np.sqrt(squares / 200 * np.linalg.inv(terms.T @ terms).diagonal())
    assert found.se.filter(like="mean").to_numpy() == pytest.approx(se, rel=1e-5)


@quiet
def test_bic_finds_the_number_of_states():
    found = fit(plain.simulated("normal", 600, seed=7), BOTH, states=range(1, 4))
    assert found.model.n_states == 2
    assert found.comparison.loglik.is_monotonic_increasing


def test_a_move_that_never_happens_is_flagged_or_can_be_ruled_out():
    rng = np.random.default_rng(8)
    cycle = rx.HMM(rx.Normal([0, 5, 10], 1), [[0.8, 0.2, 0], [0, 0.8, 0.2], [0.2, 0, 0.8]])
    frame = pd.DataFrame({"y": cycle.simulate(600)[0], "x": rng.normal(size=600)})
    with pytest.warns(rx.FitWarning) as caught:
        found = fit(frame, MOVES, states=3)
    assert found.converged
    assert any("no finite estimate" in str(one.message) for one in caught)
    never = ["transition[0,2]", "transition[1,0]", "transition[2,1]"]
    flagged = found.status.index[found.status != "estimated"]
    assert {name.rpartition(",")[0] + "]" for name in flagged} == set(never)
    ruled_out = fit(frame, MOVES, states=3, fixed=dict.fromkeys(never, 0))
    assert ruled_out.loglik == pytest.approx(found.loglik, abs=1e-4)
    assert ruled_out.se.to_numpy() == pytest.approx(found.se[ruled_out.se.index], rel=1e-3)


def test_a_level_with_no_events_is_flagged_alone():
    frame = plain.simulated("poisson", 300, seed=9)
    frame["kind"] = np.resize(["a", "b", "c"], 300)
    frame.loc[frame.kind == "c", "y"] = 0
    with pytest.warns(rx.FitWarning):
        found = fit(frame, {"rate": "~ kind"}, "poisson")
    assert found.converged
    assert list(found.se.index[found.se.isna()]) == ["rate[0,kind[T.c]]", "rate[1,kind[T.c]]"]


@quiet
def test_a_covariate_that_foretells_every_move_is_flagged():
    frame = plain.simulated("normal", 300, seed=0)
    frame["x"] = np.where(frame.state.shift(-1) == 1, 1, -1) * abs(frame.x)
    found = fit(frame.assign(y=frame.y + 10 * frame.state), BOTH, initial=[1, 0])
    assert found.converged
    assert list(found.se.isna()) == [
        name.startswith(("transition", "initial")) for name in found.se.index
    ]


def test_an_outlying_covariate_is_not_taken_for_a_runaway():
    frame = plain.simulated("normal", 400, seed=0)
    assert fit(frame.assign(x=frame.x.mask(frame.index == 50, 1e4)), BOTH).se.notna().all()


def test_a_start_without_formulas_gains_them():
    frame = plain.simulated("normal", 400, seed=10)
    constant, searched = rx.fit_hmm(frame.y, "normal", 2), fit(frame, BOTH)
    assert fit(frame, BOTH, start=constant.model).loglik == pytest.approx(searched.loglik)
    with pytest.raises(ValueError, match="other formulas"):
        fit(frame, MOVES, start=searched.model)


def test_a_formula_reaches_a_zero_inflated_column_of_a_dict():
    frame = plain.simulated("gamma", 400, seed=11)
    frame.loc[::10, "y"] = 0
    frame["w"] = frame.state + np.random.default_rng(0).normal(size=400)
    family = {"w": "normal", "y": "zero-inflated gamma"}
    found = rx.fit_hmm(frame, family, 2, formulas={"y.mean": "~ z", "y.sd": "~ z"})
    truth = {"y.mean[0,z]": 0.3, "y.mean[1,z]": -0.2, "y.sd[1,Intercept]": 1, "y.zero_mass[0]": 0.1}
    assert all(abs(found.params[name] - x) < 3 * found.se[name] for name, x in truth.items())
    ends = found.conf_int(method="bootstrap", draws=96).loc["y.mean[0,z]"]
    assert ends.upper - ends.lower == pytest.approx(3.92 * found.se["y.mean[0,z]"], rel=0.3)


def test_a_split_fit_takes_emission_formulas_with_the_sandwich():
    frame = plain.simulated("normal", 3000, seed=12)
    exact, split = (fit(frame, {"mean": "~ z"}, block=block) for block in (None, 30))
    assert split.cov_type == "sandwich"
    assert (abs(split.params - exact.params) < exact.se).all()


@pytest.mark.parametrize(
    ("formulas", "options", "words"),
    [
        (MOVES, {"block": 30}, "biased"),
        ({"mean": "~ lag(y)"}, {"block": 30}, "rules out split"),
        ({"mean": "~ lag(y)"}, {"cov_type": "expected"}, "expected information"),
        ({"mean": "~ y"}, {}, r"use lag\(y\)"),
        ({"mean": "~ twice"}, {}, "explains the data exactly"),
        ({"mean": "~ zz"}, {}, 'needs the column "zz". Did you mean "z"'),
        ({"means": "~ z"}, {}, 'Did you mean "mean"'),
        ({"mean": "y ~ z"}, {}, "one right-hand side"),
        ({"mean": "~ z +"}, {}, "cannot be read"),
        ({"mean": "~ z + x + I(2 * x + 1)"}, {}, r"I\(2 \* x \+ 1\) is collinear with x,"),
        ({"transition": "~ id"}, {}, "id is constant"),
        ({"mean": "~ log(z)"}, {}, r"log\(z\) is nan in row \d"),
        ({"mean": "~ holed"}, {}, '"holed" is missing in row 8'),
        ({"transition": "~ holed"}, {}, '"holed" is missing in row 8'),
        ({"mean": "~ day"}, {}, '"day" holds datetime'),
        (MOVES, {"fixed": {"transition[0,1]": 0.1}}, "varies with the covariates"),
        (None, {}, "no `formulas`"),
        ("~ z", {}, "must map parameters"),
    ],
)
def test_bad_input_is_named(formulas, options, words):
    frame = plain.simulated("normal", 50, seed=13)
    frame["holed"], frame["day"] = frame.x.mask(frame.index == 7), pd.date_range("2020", periods=50)
    frame["twice"] = 2 * frame.y
    with pytest.raises(ValueError, match=words):
        fit(frame, formulas, **options)


def test_a_lag_follows_time_within_each_sequence():
    frame = plain.simulated("normal", 300, seed=14, lengths=100)
    frame["t"] = np.arange(300) % 100
    frame.loc[150, ["y", "x"]] = np.nan
    frame["before"] = frame.groupby("id").y.shift()
    by_hand = frame.assign(y=frame.y.where(frame.before.notna()), x=frame.x.ffill())
    expected = fit(by_hand, MOVES | {"mean": "~ before"}, sequences=frame.id)
    shuffled = frame.drop(150).sample(frac=1, random_state=0)
    found = fit(shuffled, MOVES | {"mean": "~ lag(y)"}, sequences=shuffled.id, time=shuffled.t)
    assert (found.n, found.loglik) == (295, pytest.approx(expected.loglik))
    assert any("Left out 4 row(s) in which lag(y)" in note for note in found.notes)
    assert any("1 move(s) lack the covariates" in note for note in found.notes)


@pytest.mark.parametrize("kind", ["mean", "transition"])
def test_a_lagged_columns_first_row_is_conditioned_on(kind):
    frame = plain.simulated("normal", 200, seed=15)
    frame["before"] = frame.x.shift()
    whole, trimmed = (fit(rows, {kind: "~ before"}) for rows in (frame, frame.dropna()))
    assert (whole.n, whole.loglik) == (199, pytest.approx(trimmed.loglik))


@pytest.mark.skipif(not references.FOLDER.exists(), reason="the reference series are absent")
@pytest.mark.parametrize("name", ["speed-rt-corr-pacc-2", "elk-distwater", "fedfunds-regression"])
@quiet
def test_published_fits(name):
    listed = json.loads((references.FOLDER / "references.json").read_text())
    case = next(case for case in listed if case["id"].startswith(name))
    frame = pd.read_csv(references.FOLDER / case["data"])
    if logit := case["params"].get("transition_logit"):
        x = frame[logit["covariate"]]
        frame["x"] = (x - x.mean()) / x.std() if logit["standardised"] else x
        formulas = {"transition": "~ x" if logit["row_used"] == "origin" else "~ lag(x, -1)"}
        family, se = case["family"], case["se"]["transition_logit"]
        se, like = [se["intercept"], se["slope"]], "transition"
    else:
        formulas, family = {"mean": "~ lag(rate)"}, {"rate": "normal"}
        se, like = [case["se"]["emission"]["rate"][key] for key in ("intercept", "lag1")], "mean"
    options = {"initial": case["initial"], "tied": case["tied"], "formulas": formulas}
    found = rx.fit_hmm(frame, family, 2, sequences=frame.get(case["sequence"]), **options)
    assert found.loglik == pytest.approx(case["loglik"], abs=1e-4)
    assert found.se.filter(like=like).to_numpy() == pytest.approx(np.ravel(se, "F"), rel=2e-3)


@pytest.mark.parametrize("states", [3, 4])
def test_the_score_counts_each_sequences_stationary_start(states):
    frame, rng = plain.simulated("normal", 120, seed=3, lengths=3), np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        found = fit(frame, MOVES, states=states, sequences=frame.id, max_iter=1)
    likelihood = LogitLikelihood(found.model.layout, Passes(found.data, None, Threads(1)))
    point = rng.uniform(0.5, 2, len(found.model.point))
    steps = 1e-6 * np.eye(len(point))
    slopes = (likelihood.scores(point + steps)[0] - likelihood.scores(point - steps)[0]) / 2e-6
    assert likelihood.scores(point[None])[1][0] == pytest.approx(slopes, abs=1e-6)
    model = found.model.with_point(point)
    params = dict(zip(found.params.index, point, strict=True))
    expected = plain.forward(params, frame, "normal", r=states)[0].sum()
    assert model.loglik(frame.y, data=frame, sequences=frame.id) == pytest.approx(expected)
