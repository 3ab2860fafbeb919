"""The GPU gives the CPU's results. Tests run on `stand_in`, and on a real card if there is one."""

import importlib
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import stand_in
from test_docs import blocks
from zoo import CHAINS, FAMILIES, ONE_COLUMN, THREE, TWO

import regimix as rx
from regimix.constraints import Constraints
from regimix.engines import wants_card
from regimix.models.likelihood import Likelihood
from regimix.models.series_likelihood import add_up
from regimix.models.totals import Totals

FOUR = rx.HMM(rx.Normal([0, 2, 5, 7], [1, 0.5, 1, 2]), np.full((4, 4), 0.05) + 0.8 * np.eye(4))
PORTABLE = {name: family for name, family in ONE_COLUMN.items() if family.portable}


def has_card():
    try:
        return wants_card("cuda")
    except ValueError:
        return False


HAS_CARD = has_card()


@pytest.fixture(params=["stand-in", "real"])
def cupy(request, monkeypatch):
    if request.param == "stand-in":
        return request.getfixturevalue("simulated")
    if not HAS_CARD:
        pytest.skip("There is no CUDA card.")
    return importlib.import_module("cupy")


@pytest.fixture
def simulated(monkeypatch):
    pytest.importorskip("numba_cuda_mlir")
    if HAS_CARD:
        pytest.skip("The compiler keeps its target, which is the real card.")
    monkeypatch.setitem(sys.modules, "cupy", stand_in.cupy)
    monkeypatch.setattr("numba_cuda_mlir.tools.get_gpu_compute_capability", stand_in.capability)
    monkeypatch.setattr("numba_cuda_mlir.descriptor.MLIRDispatcher.__getitem__", stand_in.configure)
    monkeypatch.setattr("regimix.kernels.cuda.THREADS", 256)  # fewer than the work needs
    return stand_in.cupy


def with_gaps(model, n_rows, **sizes):
    rng = np.random.default_rng(1)
    y = model.simulate(n_rows, rng, **sizes)[0]
    return pd.DataFrame(y).mask(lambda frame: rng.random(frame.shape) < 0.05)


def assert_same_totals(model, y, block=None, **options):
    from regimix.models.card import CardPasses

    passes, batch = model._passes(y, options, block), model._batch(block)
    card = CardPasses.like(passes, resident=True)
    expected, found = (p.run(batch, Totals.of, add_up, both_ways=True) for p in (passes, card))
    assert found[0] == pytest.approx(expected[0], rel=1e-12)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-10 * abs(theirs).max())
    return card


@pytest.mark.parametrize("name", PORTABLE)
def test_every_formula_family(cupy, name):
    model = rx.HMM(PORTABLE[name], TWO)
    sizes = {"trials": np.arange(3000) % 9 + 1} if name == "binomial" else {}
    assert_same_totals(model, with_gaps(model, 3000, **sizes), **sizes)


def test_a_family_for_each_column(cupy):
    labels = FAMILIES["categorical"].emission
    model = rx.HMM({"x": PORTABLE["normal"], "n": PORTABLE["poisson"], "label": labels}, TWO)
    exposure = 1 + np.arange(3000) % 3
    assert_same_totals(model, with_gaps(model, 3000, exposure=exposure), exposure=exposure)


@pytest.mark.parametrize("name", ["mvnormal", "diagonal", "dict"])
def test_correlated_columns_with_gaps_of_their_own(cupy, name):
    assert_same_totals(FAMILIES[name], with_gaps(FAMILIES[name], 3000))


@pytest.mark.parametrize("block", [None, 1, 7, 1500])
@pytest.mark.parametrize("chunks", [1, 3])
def test_sequences_of_any_length(cupy, monkeypatch, block, chunks):
    lengths = [1, 2, 5000, 17, 256, 257, 1, 3100, *[40] * 30]
    ids = np.repeat(np.arange(len(lengths)), lengths)
    in_chunks(monkeypatch, cupy, chunks, 4 * len(ids))
    card = assert_same_totals(FOUR, with_gaps(FOUR, len(ids)), block, sequences=ids)
    assert [len(each) for each in card._chunks.values()] == [chunks]


def in_chunks(monkeypatch, cupy, count, cells):
    cost = cupy.cuda.Device().mem_info[1] * count // cells
    monkeypatch.setattr("regimix.models.card.tiles._BYTES_PER_CELL", cost)


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("chunks", [1, 3])
def test_chains_that_do_not_forget(cupy, monkeypatch, name, chunks):
    model = CHAINS[name]
    in_chunks(monkeypatch, cupy, chunks, 13_000 * model.n_states)
    assert_same_totals(model, with_gaps(model, 13_000))


def test_more_states_than_registers(cupy):
    model = rx.HMM(rx.Poisson(np.arange(1, 8) ** 2), np.full((7, 7), 0.05) + 0.65 * np.eye(7))
    assert_same_totals(model, with_gaps(model, 3000))


def test_underflow_is_redone_in_logs(cupy):
    """The only path that explains the end has a probability of about 1e-2000 in the middle."""
    model = rx.HMM(rx.Normal([0, 10], 1), [[0.99, 0.01], [0, 1]], initial=[1, 0])
    y = np.r_[np.zeros(1500), np.full(90, 10.0), np.zeros(1500)]
    assert_same_totals(model, y)
    stays = np.log(0.99) * (len(y) - 1) - 0.5 * (y @ y + len(y) * np.log(2 * np.pi))
    assert model.loglik(y, device="cuda") == pytest.approx(stays, rel=1e-10)


@pytest.mark.parametrize("model", [FOUR, CHAINS["left to right"]], ids=["guessed", "scanned"])
def test_the_methods_of_a_model(cupy, model):
    y = with_gaps(model, 3000)[0].to_numpy()
    for method in model.loglik, model.filter, model.smooth, model.decode, model.forecast:
        found = method(cupy.asarray(y), device="cuda")
        np.testing.assert_allclose(found, method(y), rtol=1e-10, atol=1e-12)


def test_impossible_data_is_named(cupy):
    model, y = rx.HMM(rx.Poisson([0, 0]), TWO), np.arange(1, 3001) == 2000
    assert model.loglik(y, device="cuda") == -np.inf
    with pytest.raises(ValueError, match="row 2000"):
        model.smooth(y, device="cuda")


NEVER_BACK = [[0.9, 0.1, 0], [0, 0.8, 0.2], [0.3, 0, 0.7]]
FITS = {
    "exact": (FAMILIES["normal"], {}),
    "split": (FAMILIES["poisson"], {"block": 50, "cov_type": "sandwich"}),
    "tied": (rx.HMM(rx.Normal([0, 2, 5], 1), THREE), {"tied": ["sd"], "initial": "free"}),
    "on a boundary": (rx.HMM(rx.Poisson([0, 5, 20]), NEVER_BACK), {}),
    "mvnormal": (FAMILIES["mvnormal"], {}),
    "from a start": (FAMILIES["exponential"], {"start": FAMILIES["exponential"]}),
}


@pytest.mark.filterwarnings("ignore:On a boundary")
@pytest.mark.parametrize("name", FITS)
def test_a_fit(cupy, monkeypatch, name):
    monkeypatch.setattr("regimix.models.card.likelihood.FEW_ROWS", 0)
    monkeypatch.setattr("regimix.estimation.newton._ROUGHNESS", 0.0)  # the CPU's errors, in full
    model, options = FITS[name]
    y, how = with_gaps(model, 12_000).to_numpy(), (model.emission.name, model.n_states)
    expected, launches = rx.fit_hmm(y, *how, **options), stand_in.traffic.launches
    found = rx.fit_hmm(cupy.asarray(y), *how, device="cuda", **options)
    assert HAS_CARD or stand_in.traffic.launches > launches + 100
    assert found.loglik == pytest.approx(expected.loglik, rel=1e-10)
    assert found.warnings == expected.warnings
    np.testing.assert_allclose(
        found.params, expected.params, atol=1e-5
    )  # where Newton's method stops
    np.testing.assert_allclose(found.se, expected.se, rtol=1e-4)
    assert b"card" not in pickle.dumps(found)


@pytest.mark.parametrize("block", [None, 20])
@pytest.mark.parametrize("stationary", [True, False])
def test_the_information_is_that_of_louis_identity(cupy, monkeypatch, block, stationary):
    from regimix.models.card import on_card

    monkeypatch.setattr("regimix.models.card.likelihood.FEW_ROWS", 0)
    model = rx.HMM(
        FOUR.emission, FOUR.transition, initial=None if stationary else [0.1, 0.2, 0.3, 0.4]
    )
    on_cpu = Likelihood(model.layout, model._passes(with_gaps(model, 6000), {}, block))
    point = model.layout.join(model.transition, model.emission.table, model.initial)
    free = Constraints(model.layout.parameters(), {}).basis(point)[1]
    expected, found = (
        free.T @ each.evaluate(point, missing=True, precision=0.0).missing @ free
        for each in (on_cpu, on_card(on_cpu))
    )
    scale = np.sqrt(expected.diagonal()) + 1e-3
    np.testing.assert_allclose((found - expected) / scale / scale[:, None], 0, atol=1e-4)


def test_the_example_in_the_docs(cupy):
    names = {}
    exec("\n".join(blocks("docs/gpu.md", "python")), names)
    assert names["fit"].converged


def test_a_pass_moves_no_rows(simulated):
    card = assert_same_totals(FOUR, with_gaps(FOUR, 200_000))
    before = dict(vars(stand_in.traffic))
    card.run(FOUR._batch(), Totals.of, add_up, both_ways=True)
    assert stand_in.traffic.launches - before["launches"] == 9  # four run up to the seams
    assert stand_in.traffic.bytes - before["bytes"] < 200_000 / 2


def test_the_ptx_is_in_doubles_and_registers(simulated):
    stand_in.ptx.clear()
    assert_same_totals(FOUR, with_gaps(FOUR, 3000))
    kinds = {name.rsplit("_", 1)[0] for name in stand_in.ptx}
    assert kinds >= {"add", "rescale", "forward", "backward", "total"}
    for name, code in stand_in.ptx.items():
        assert re.search(r"st\.global\.f64", code)
        assert not re.search(r"\.f32|\.local|\.approx", code), name


def test_a_wrong_card_is_caught(simulated, monkeypatch):
    monkeypatch.setattr("regimix.kernels.cuda._folded", lambda copies, width, how: copies[..., :16])
    with pytest.raises(RuntimeError, match="GPU and the CPU disagree"):
        FOUR.loglik(with_gaps(FOUR, 9000), device="cuda")


def test_what_does_not_run_there_is_refused(cupy):
    y = FAMILIES["poisson"].simulate(300, 0)[0]
    frame = pd.DataFrame({"x": np.linspace(0, 1, 300)})
    for message, family, formulas in [
        ("zero-inflated poisson", "zero-inflated poisson", None),
        ("Transitions that vary", "poisson", {"transition": "~ x"}),
        ("A family with formulas", "poisson", {"rate": "~ x"}),
    ]:
        data = None if formulas is None else frame
        with pytest.raises(ValueError, match=f"{message}.* not run on a GPU"):
            rx.fit_hmm(y, family, 2, formulas=formulas, data=data, device="cuda")
    with pytest.raises(ValueError, match=r"gumbel.* not run on a GPU"):
        rx.HMM(ONE_COLUMN["gumbel"], TWO).loglik(y, device="cuda")


@pytest.mark.skipif(HAS_CARD, reason="There is a CUDA card.")
def test_without_a_card(monkeypatch):
    with pytest.raises(ValueError, match=r"No CUDA card|regimix\[cuda\]"):
        rx.fit_hmm([1, 2, 3], "poisson", 1, device="cuda")
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ValueError, match=r"regimix\[cuda\]"):
        FOUR.loglik([1.0], device="cuda")
    with pytest.raises(ValueError, match='"cpu" or "cuda"'):
        FOUR.loglik([1.0], device="gpu")


def test_the_cpu_imports_no_cuda_package():
    code = (
        "import sys, regimix; regimix.HMM(regimix.Poisson([1]), [[1]]).loglik([1]);"
        "assert not {'cupy', 'cuda', 'numba_cuda_mlir'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
