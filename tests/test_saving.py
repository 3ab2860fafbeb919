"""Saved fits."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from zoo import FAMILIES

import regimix as rx

SAMPLES = Path(__file__).parent / "data" / "saved"


@pytest.fixture
def saved(tmp_path):
    rx.fit_hmm(rx.datasets.earthquakes(), "poisson", 2).save(tmp_path / "fit.json")
    return tmp_path / "fit.json"


@pytest.mark.filterwarnings("ignore::regimix.FitWarning")
@pytest.mark.parametrize("block", [None, 20])
@pytest.mark.parametrize("name", FAMILIES)
def test_a_fit_comes_back_whole(name, block, tmp_path):
    y, _ = FAMILIES[name].simulate(1000)
    fit = rx.fit_hmm(y, start=FAMILIES[name], block=block)
    fit.save(tmp_path / "fit.json")
    loaded = rx.load(tmp_path / "fit.json")
    assert loaded.model == fit.model
    assert loaded.model.loglik(y) == fit.model.loglik(y)
    assert loaded.summary() == fit.summary()
    pd.testing.assert_frame_equal(loaded.cov, fit.cov, check_exact=True)


def test_labels_keep_their_types(tmp_path):
    labels = ["07", "7", 7, 2.5, True, "seven, or so"]
    rx.fit_hmm(labels * 3, "categorical", 1).save(tmp_path / "fit.json")
    assert repr(rx.load(tmp_path / "fit.json").model.emission.levels) == repr(tuple(labels))


def test_version_1_still_opens():
    """The sample holds every family. It was written once, and must never be written again."""
    fit = rx.load(SAMPLES / "version_1.json")
    y = pd.read_csv(SAMPLES / "version_1.csv")
    assert_allclose(fit.model.loglik(y, sequences=y[fit.sequence_column]), fit.loglik, rtol=1e-12)
    expected = pd.read_csv(SAMPLES / "version_1_table.csv", index_col=0)
    pd.testing.assert_frame_equal(fit.table(), expected, rtol=1e-12)
    assert (fit.n, fit.n_params, fit.converged, len(fit.warnings)) == (60, 23, True, 1)


@pytest.mark.parametrize(
    ("name", "column", "rows"),
    [
        ("families", slice(None), {"exposure": "hours", "time": "date"}),
        ("custom", "hits", {}),
        ("formulas", "red", {"data": slice(None)}),
        ("mixture", "counts", {"groups": "group", "exposure": "hours"}),
        ("fields", ["red", "nir"], {"groups": "group"}),
        ("events", "event", {}),
    ],
)
def test_version_2_still_opens(name, column, rows):
    """A sample of each kind of model. They were written once, and must never be written again."""
    folder = SAMPLES / "version_2"
    fit, data = rx.load(folder / f"{name}.json"), pd.read_csv(folder / "data.csv")
    options = {key: data[source] for key, source in rows.items()}
    options |= {"block": 10} if name == "custom" else {}
    labelled = 0.0284 if name == "fields" else 0  # that fit's log-likelihood counts its labels too
    assert_allclose(
        fit.model.loglik(data[column], **options), fit.loglik + labelled, atol=1e-4, rtol=0
    )
    expected = pd.read_csv(folder / "tables.csv", index_col=[0, 1]).loc[name].rename_axis(None)
    pd.testing.assert_frame_equal(pd.concat([fit.table(), fit.derived()]), expected, rtol=1e-6)
    assert fit.summary()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=3), "Upgrade regimix"),
        (lambda d: d.pop("format"), "not a whole saved fit"),
        (lambda d: d.pop("cov"), "'cov' is missing"),
        (lambda d: d["cov"].pop(), "must cover 8 parameters"),
        (lambda d: d["hmm"]["emission"].update(rate=[-1, 2]), r"rate\[0\] is -1"),
        (lambda d: d.update(loglik="high"), "wrong type"),
        (lambda d: d.update(status="boundary"), "must list text"),
        (lambda d: d.update(missing_codes="-999"), "must list text"),
    ],
)
def test_a_damaged_file_is_refused(saved, damage, message):
    document = json.loads(saved.read_text())
    damage(document)
    saved.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        rx.load(saved)


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match=r"fit\.json"):
        rx.fit_hmm([1, 2, 3], "poisson", 1).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("families", lambda d: d.update(comparison={})),
        ("families", lambda d: d["comparison"].update(warnings=[1, 2])),
        ("events", lambda d: d["intervals"][0].update(method="guess")),
        (
            "formulas",
            lambda d: d["hmm"]["emission"]["formulas"]["mean"]["levels"].update(site=None),
        ),
        (
            "formulas",
            lambda d: d["hmm"]["transition"]["design"]["variables"].update(x=[0, [0, 1], False, 5]),
        ),
    ],
)
def test_damage_to_any_kind_of_fit_is_found_on_loading(name, damage, tmp_path):
    document = json.loads((SAMPLES / "version_2" / f"{name}.json").read_text())
    damage(document)
    (tmp_path / "fit.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="is damaged"):
        rx.load(tmp_path / "fit.json")
