"""The examples in the docs run, and print what the docs say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def test_the_page_on_uncertainty():
    names = {}
    exec("\n".join(blocks("docs/uncertainty.md", "python")), names)
    assert names["custom"].converged
    assert names["test"].df == 1
    plt.close("all")


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([\w./-]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (summary,) = blocks("README.md", "text")
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out == summary

    lines = "".join(blocks(page, "sh")).splitlines()
    script = "\n".join(line for line in lines if line.startswith("regimix"))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["sh", "-ec", script], env=env, text=True) == summary
