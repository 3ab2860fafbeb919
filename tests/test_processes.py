"""What only a fresh process shows."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import regimix as rx

DEMO = ["hmm", rx.datasets.EARTHQUAKES, "--column=count", "--family=poisson", "--states=2"]


def python(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, *arguments], text=True, check=True, **options)


def test_help_loads_neither_numba_nor_pandas():
    result = python("-X", "importtime", "-m", "regimix", "hmm", "--help")
    assert "--family" in result.stdout
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "pandas"}


def test_only_the_first_process_compiles_and_it_says_so(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    first, second = (python("-m", "regimix", *DEMO, env=env) for _ in range(2))
    assert "data saved" in first.stdout
    assert first.stderr.count("compiling") == 1
    assert "data saved" not in second.stdout
    assert "-342.3183" in second.stdout
    assert not second.stderr


def test_a_warm_fit_does_not_set_up_the_compiler():
    _, warm = (python("-X", "importtime", "-m", "regimix", *DEMO) for _ in range(2))
    imported = {line.split()[-1] for line in warm.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"numba.np.arraymath", "scipy.linalg", "scipy.special", "matplotlib"}


def test_the_first_use_leaves_the_garbage_collector_as_it_was():
    script = "import gc, regimix as rx; rx.Normal; a = gc.isenabled(); gc.disable(); rx.fit_hmm"
    assert python("-c", f"{script}; print(a, gc.isenabled())").stdout == "True False\n"


def test_standard_input():
    result = python(
        "-m", "regimix", "hmm", "-", *DEMO[2:], input=rx.datasets.EARTHQUAKES.read_text()
    )
    assert "-342.3183" in result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal")
def test_a_long_fit_shows_a_bar_on_a_terminal():
    script = """
import time
from regimix.cli.progress import progress_bar
with progress_bar() as report:
    report("Refining", 0.5)
    time.sleep(1)
"""
    screen, terminal = os.openpty()
    result = python("-c", script, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert b"Refining" in shown.read(4096)
    assert not result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_fits_agree_from_several_threads_and_after_a_fork():
    script = """
import concurrent.futures, multiprocessing, regimix as rx
y, _ = rx.HMM(rx.Poisson([1, 5]), [[0.9, 0.1], [0.2, 0.8]]).simulate(100_000)
def loglik(_):
    return tuple(fit(y, "poisson", 2, threads=2).loglik for fit in (rx.fit_hmm, rx.fit_mixture))
results = list(concurrent.futures.ThreadPoolExecutor(4).map(loglik, range(4)))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(len({*results, *pool.map(loglik, [0])}))
"""
    assert python("-c", script, timeout=300).stdout == "1\n"


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs Linux's setpriv")
def test_a_read_only_install_with_no_home(tmp_path):
    package = tmp_path / "regimix"
    shutil.copytree(Path(rx.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    before = sorted(tmp_path.rglob("*"))
    for path in [*before, tmp_path]:
        path.chmod(0o555)
    prefix = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)  # as root may write
    command = [*prefix, sys.executable, "-m", "regimix", *DEMO]
    env = {"HOME": str(tmp_path / "none"), "PATH": os.environ["PATH"]}
    assert "-342.3183" in subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
    assert sorted(tmp_path.rglob("*")) == before
