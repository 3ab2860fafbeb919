import os
import subprocess
import sys
from pathlib import Path

import pytest

from regimix import atomic
from regimix.cli import output


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def write_both(folder, then=lambda: None):
    with atomic.together(folder) as draft:
        (draft / "a").write_text("new")
        (draft / "b").write_text("new")
        then()


def interrupt():
    raise KeyboardInterrupt


def test_a_draft_keeps_the_suffix_the_link_and_the_permissions(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "map.tif").symlink_to("real")
    with atomic.drafting(tmp_path / "map.tif") as draft:
        assert draft.suffix == ".tif"
        draft.write_bytes(b"new")
        assert (tmp_path / "real").read_text() == "old"
    assert contents(tmp_path) == {"real": "new", "map.tif": "new"}
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_an_error_names_the_users_file(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, atomic.replacing(tmp_path / "no" / "x"):
        pass
    assert caught.value.filename == str(tmp_path / "no" / "x")


def test_a_new_folder_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write_both(tmp_path / "out", interrupt)
    assert contents(tmp_path) == {}
    write_both(tmp_path / "out")
    assert contents(tmp_path / "out") == {"a": "new", "b": "new"}


@pytest.mark.parametrize("old", [{"a": "old", "c": "old"}, {"b": "old", "c": "old"}])
def test_an_interrupt_between_two_moves_restores_the_folder(tmp_path, monkeypatch, old):
    for name, text in old.items():
        (tmp_path / name).write_text(text)

    def second_move_fails(source, target):
        if source.parent.name == "new" and len(os.listdir(source.parent)) == 1:
            interrupt()
        os.replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", second_move_fails)
        with pytest.raises(KeyboardInterrupt):
            write_both(tmp_path)
    assert contents(tmp_path) == old
    write_both(tmp_path)
    assert contents(tmp_path) == {"a": "new", "b": "new", "c": "old"}


@pytest.mark.parametrize(
    "work",
    [
        "threading.Thread(target=threading.Event().wait).start(); press()",  # it never ends
        "with atomic.replacing('fit.json') as handle: handle.write('{'); press()",
    ],
)
def test_ctrl_c_waits_for_no_thread_and_leaves_no_file(tmp_path, work):
    script = f"""
import signal, threading, typer
from regimix import atomic
from regimix.cli.interrupt import stopping_at_once
def press():
    signal.raise_signal(signal.SIGINT)
def command():
    {work}
signal.signal(signal.SIGINT, signal.default_int_handler)
with stopping_at_once():
    typer.run(command)
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=60
    )
    assert (run.returncode, run.stderr, contents(tmp_path)) == (130, b"", {})


def test_no_output_takes_the_name_of_another_format(tmp_path):
    with pytest.raises(ValueError, match="not written"):
        output.check_destination(tmp_path / "states.xlsx")


def test_outputs_replace_neither_an_input_nor_each_other(tmp_path):
    (source := tmp_path / "fields.csv").write_text("x")
    output.check_folder(tmp_path / "new", ["fields.csv"])
    with pytest.raises(ValueError, match="is an input"):
        output.check_destination(tmp_path / "fields.csv", source)
    with pytest.raises(ValueError, match="is a file"):
        output.check_folder(source, [])
    with pytest.raises(ValueError, match="two outputs"):
        output.check_distinct(tmp_path / "a", None, tmp_path / "new" / ".." / "a")
