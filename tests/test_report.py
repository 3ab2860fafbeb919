"""Reports and notebook displays say what the fit says, and keep users' text as text."""

import base64
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from zoo import TWO, Gumbel

import regimix as rx
from regimix.report import page

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")
NASTY = '"><script>$^$\x01雨'


def read(fit, folder, **options):
    """The page, and the text in its pictures. Nothing in either may run or be fetched."""
    rx.report.write(fit, folder / "report.html", **options)
    soup = BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")
    assert not soup.select("script, link, iframe, [href]")
    assert "url(" not in soup.style.string
    drawn = []
    for image in soup.select("[src]"):
        assert image["alt"]
        kind, _, payload = image["src"].partition(",")
        assert kind == "data:image/svg+xml;base64"
        svg = ElementTree.fromstring(base64.b64decode(payload))
        assert not svg.findall(".//{*}script")
        drawn += [text.text for text in svg.iterfind(".//{*}text")]
    return soup, drawn


def headings(soup):
    return [heading.text for heading in soup.select("h2")]


def row(soup, name):
    return [cell.text for cell in soup.find("th", string=name).parent.select("td")]


@pytest.fixture(scope="module")
def quakes():
    y = rx.datasets.earthquakes()
    y.index = pd.period_range("1900", periods=len(y), freq="Y")
    return rx.fit_hmm(y.drop(y.index[50]), "poisson", range(1, 3))


def test_a_series_report_has_the_whole_job(quakes, tmp_path):
    soup, _ = read(quakes, tmp_path, level=0.9, method="wald", steps=3)
    assert headings(soup) == [
        *["Regimes", "Number of states", "Estimates", "Fitted laws", "Residual check", "Forecast"]
    ]
    assert soup.h1.find_next_sibling().text == f"Note: {quakes.notes[0]}"
    assert quakes.check().sentences[0] in soup.text
    assert "Left out" not in soup.text
    for name, table in [
        ("rate[1]", quakes.table(0.9, "wald")),
        ("dwell[0]", quakes.derived(None, 0.9, "wald")),
        ("2009", quakes.forecast(3, level=0.9)),
    ]:
        shown = list(map(float, row(soup, name)[:3]))
        assert shown == pytest.approx(table.loc[name].tolist()[:3], rel=5e-3)  # as rounded


def test_names_show_as_text_in_a_series_report_and_a_notebook(tmp_path):
    model = rx.HMM({NASTY: rx.Categorical(TWO, [NASTY, "b"]), "<script>": rx.Poisson([0, 5])}, TWO)
    ids = pd.Series([NASTY, "</table>"] * 50, name="<script>")
    fit = rx.fit_hmm(model.simulate(100)[0], start=model, sequences=ids)
    soup, drawn = read(fit, tmp_path)
    assert "<script>" in soup.title.text
    assert "<script>.rate[0]" in soup.select_one(".warning").text
    assert {"<script>", "</table>", NASTY.replace("\x01", " ")} <= set(drawn)
    notebook = BeautifulSoup(fit._repr_html_(), "html.parser")
    assert not notebook.select("script")
    for each in (soup, notebook):
        name = f"{NASTY}.prob[0,{NASTY}]"
        assert float(row(each, name)[0]) == pytest.approx(fit.params[name], rel=5e-3)


def test_a_mixture_report(tmp_path):
    rng, ids = np.random.default_rng(0), np.arange(60).repeat(4)
    centres = rng.normal(8.0 * (np.arange(60) % 2)[:, None], size=(60, 2))
    centres[31] += [6, -2]
    y = pd.DataFrame(rng.normal(centres[ids]), columns=["<script>", "v"])
    labels = np.where(ids < 20, np.array([NASTY, "corn"], dtype=object)[ids % 2], None)
    fit = rx.fit_mixture(y, groups=ids, labels=labels)
    soup, drawn = read(fit, tmp_path)
    assert headings(soup) == ["Classes", "Estimates", "Fitted laws", "Least typical groups"]
    assert row(soup, "0") == [NASTY, "50.0%", "50.0%"]
    assert soup.select("tbody")[1].select("tr")[1].text == "corn" + "0" + "10"
    assert soup.select("tbody")[-1].th.text == "31"
    assert {"<script>", "corn"} <= set(drawn)
    assert not BeautifulSoup(fit._repr_html_(), "html.parser").select("script")
    assert headings(read(fit.without_data(), tmp_path)[0]) == ["Classes", "Estimates"]


def test_a_classs_only_label_is_not_counted_as_wrong(tmp_path):
    ids = np.arange(400) // 10
    y = np.random.default_rng(0).normal(9 * (ids % 2))
    labels = np.where(np.isin(ids, [0, 1, 2, 4]), np.array(["a", "b"], object)[ids % 2], None)
    fit = rx.fit_mixture(y, "normal", groups=ids, labels=labels)
    assert "100% right" in read(fit, tmp_path)[0].text


def test_what_a_fit_cannot_give_is_left_out_with_the_reason(quakes, tmp_path, monkeypatch):
    quakes.save(tmp_path / "fit.json")
    soup, _ = read(rx.load(tmp_path / "fit.json"), tmp_path)
    assert headings(soup) == ["Number of states", "Estimates"]
    assert "without the data" in soup.text

    exposed = rx.fit_hmm([3, 1, 4, 1, 5, 9], "poisson", 1, exposure=[1, 2, 3, 1, 2, 3])
    reason = read(exposed, tmp_path)[0].find("h2", string="Forecast").parent.p.text
    assert reason.startswith("Left out.")
    assert "exposure" in reason

    monkeypatch.delattr(Gumbel, "law")
    lawless = rx.fit_hmm(np.random.default_rng(0).gumbel(size=50), "gumbel", 1)
    soup, _ = read(lawless, tmp_path)
    assert soup.find("h2", string="Regimes").parent.img
    assert "Left out" in soup.find("h2", string="Residual check").parent.text


def test_a_failed_write_keeps_the_old_page(tmp_path):
    path = tmp_path / "page.html"
    page.write(path, "old")
    with pytest.raises(UnicodeEncodeError):
        page.write(path, "new", page.paragraph("\ud800"))
    assert list(tmp_path.iterdir()) == [path]
    assert "<h1>old</h1>" in path.read_text()
