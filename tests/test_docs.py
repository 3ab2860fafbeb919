"""The examples in the docs run, and print what the docs say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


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
