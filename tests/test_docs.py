"""The manual is true: its examples run and print what it says, and its links and lists hold."""

import ast
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import regimix as rx
from regimix.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    page.relative_to(ROOT).as_posix() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def fenced(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", read(page), re.S | re.M)


def blocks(page, language):
    return [code for kind, code in fenced(page) if kind == language]


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Runs a line and returns its output. A lone `regimix` runs in this process, which is quick."""

    def run(line):
        words = shlex.split(line, comments=True)
        if words[0] in ("pip", "make"):
            return check_setup(*words)
        if words[0] != "regimix" or "|" in words:
            line = line.replace("examples/", f"{shlex.quote(str(ROOT))}/examples/")
            python = shlex.quote(sys.executable)
            names = f'python() {{ {python} "$@"; }}; regimix() {{ python -m regimix "$@"; }}'
            return subprocess.check_output(["sh", "-ec", f"{names}; {line}"], encoding="utf-8")
        target = words[-1] if words[-2] == ">" else None
        monkeypatch.setattr(sys, "argv", words[:-2] if target else words)
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert not stop.value.code, printed.err
        assert "Warning:" not in printed.out + printed.err
        if target:
            Path(target).write_text(printed.out, encoding="utf-8")
        return printed.out

    monkeypatch.chdir(tmp_path)
    return run


def check_setup(program, *words):
    """Installing needs a network, and `make test` would recurse, so check only what they name."""
    if program == "make":
        assert f"\n{words[0]}:" in read("Makefile")
    for extras in re.findall(r"\[(.*)\]", words[-1]):
        known = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
        assert set(extras.split(",")) <= set(known)
    return ""


# tests/test_cuda.py runs the page on the GPU, with a stand-in for the card.
@pytest.mark.parametrize("page", [page for page in PAGES if fenced(page) and page != "docs/gpu.md"])
def test_examples(page, shell, capsys):
    """Blocks run in order. A `text` block is printed by those above it; "..." skips lines."""
    names, printed = {"__name__": "__main__"}, ""
    plt.switch_backend("agg")
    for language, code in fenced(page):
        if language == "python":
            with warnings.catch_warnings(record=True) as raised:
                warnings.simplefilter("always", rx.FitWarning)
                exec(compile(code, page, "exec"), names)
            for warning in raised:  # the reader must be told to expect it
                if warning.category is rx.FitWarning:
                    assert str(warning.message).split(",")[0] in read(page)
            printed += capsys.readouterr().out
        elif language == "sh":
            printed += "".join(map(shell, code.replace("\\\n", "").splitlines()))
        else:
            assert language == "text"
            for part in code.split("...\n"):
                assert part in printed, printed
    plt.close("all")
    if check := globals().get(f"after_{Path(page).stem}"):
        check(names)


def after_covariates(_):
    assert rx.load("fit.json").converged


def after_events(_):
    states = pd.read_csv("states.csv")["state"]
    assert (states == pd.read_csv("events.csv")["state"]).mean() > 0.85


def after_families(names):
    fit = names["fit"]
    assert (abs(fit.params - names["model"].point) < 3 * fit.se).all()
    assert fit.check().ok
    assert rx.fit_mixture(names["y"], "weibull", classes=2).converged


def after_files(_):
    from regimix.io.times import parse_times

    assert (np.load("states.npy") == pd.read_parquet("states.parquet")["state"]).all()
    page = read("docs/files.md")
    for cell in re.findall("`(.*?)`", page[page.index("| Dates |") : page.index("| Numbers | Y")]):
        assert parse_times(pd.Series([cell]), None, None, [])[0].year == 2024


def after_forecasting(names):
    fit = names["fit"]
    assert len(blocks("docs/forecasting.md", "python")[1].splitlines()) == 5
    assert rx.load("fit.json").summary() == fit.summary()
    lower, upper = fit.derived().loc["dwell[0]", ["lower", "upper"]]
    assert lower < 50 < upper
    np.testing.assert_array_equal(pd.read_csv("states.csv")["state"], fit.decode())
    np.testing.assert_allclose(pd.read_csv("next.csv")["mean"], fit.forecast(30, draws=200)["mean"])


def after_imagery(_):
    assert Path("again/areas.csv").read_text() == Path("final/areas.csv").read_text()
    areas = pd.read_csv("final/areas.csv", index_col="class").dropna()
    pixels = {"built": 479, "corn": 2495, "grass": 1785, "soy": 4020, "wheat": 205, "woods": 1265}
    assert (0.04 * pd.Series(pixels)).between(areas["lower"], areas["upper"]).sum() >= 5


def after_mixtures(_):
    assert len(pd.read_csv("fields.csv")) == 200


def after_plots(_):
    assert Path("report.html").exists()


def after_uncertainty(names):
    assert names["custom"].converged
    assert names["test"].df == 1


def anchors(path):
    text = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.S)
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    if page != "CHANGELOG.md":
        for path in re.findall(r"[` ](\w+/[\w/]+\.py)\b", read(page)):
            assert (ROOT / path).exists() or (ROOT / "src/regimix" / path).exists(), path


def test_the_readme_lists_every_page():
    assert not [
        page for page in PAGES if page != "README.md" and f"({page})" not in read("README.md")
    ]


def test_the_reference_is_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert read(f"docs/{name}") == text, "Run python docs/generate.py."


def texts(node, everything=False):
    """The strings under a node, with "…" for each field, less docstrings, errors and notes."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
    elif isinstance(node, ast.Constant):
        yield str(node.value).replace("{}", "…")
    elif everything or not is_no_warning(node):
        for child in ast.iter_child_nodes(node):
            yield from texts(child, everything)


def is_no_warning(node):
    if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign):
        return re.match(r"""['"]|[\w.]*notes\b""", ast.unparse(node))
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).endswith("Error")
    return isinstance(node, ast.Raise | ast.Assert)


def phrases(text):
    """The runs of three words or more in its first sentence."""
    runs = re.split(r"\.( |…|$)", text.strip())[0].split("…")
    return [run.strip(" ,:.") for run in runs if len(re.findall(r"[A-Za-z]{2,}", run)) >= 3]


GIVES_WARNINGS = (
    r"warnings(\.warn|\.append| ?=| if|\"\]|\":)|def (on_search|on_chain|verdict|_on_shape)\b"
)
NO_WARNINGS = {"The data has no `sequences`", "most at lag"}  # an error, and a detail


def test_troubleshooting_has_every_warning_and_no_other():
    warned, said = set(), set()
    for path in (ROOT / "src/regimix").rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        tree = ast.parse(source)
        said.update(texts(tree, everything=True))
        if re.search(GIVES_WARNINGS, source) and "cli" not in path.parts[-2:]:
            sentences = [text for text in texts(tree) if re.search(r"[,:.]( |$)", text)]
            warned.update(phrase for text in sentences for phrase in phrases(text))
    rows = re.findall(r"^\| (.+) \| .+ \| .+ \|$", read("docs/troubleshooting.md"), re.M)
    assert len(warned) > 40  # or the search above has gone blind
    assert not [phrase for phrase in warned - NO_WARNINGS if phrase not in "\n".join(rows)]

    known = "\n".join(said)
    rows = [row.removeprefix("The residuals ") for row in rows[: rows.index("Sign") + 2]]
    assert not [phrase for row in rows for phrase in phrases(row) if phrase not in known]
