"""Write files whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

_in_use: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Give a text handle whose content replaces `path` only if the block ends without error."""
    with drafting(path) as draft, draft.open("w", encoding="utf-8", newline="") as handle:
        yield handle


@contextmanager
def drafting(path: str | os.PathLike[str]) -> Iterator[Path]:
    """The same for a library that writes by name: give it a path with the suffix of `path`.

    It may make a folder there, which replaces whatever is at `path`.
    """
    target = Path(path)
    if target.is_char_device() or target.is_fifo():  # such as /dev/null: nothing to replace
        yield target
        return
    with _scratch(target.resolve().parent, path) as scratch:  # write through a link, and leave it
        draft = scratch / target.name
        yield draft
        if draft.is_dir():
            _replace_folder(draft, target.resolve(), scratch / f"{target.name}.old")
        else:
            _settle(draft, target)
            draft.replace(target.resolve())


@contextmanager
def together(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Give an empty folder, whose files all move to `folder` if the block ends without error."""
    target = Path(folder).resolve()
    with _scratch(target if target.is_dir() else target.parent, folder) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        for draft in new.iterdir():
            _settle(draft, target / draft.name)
        if target.is_dir():
            old.mkdir()
            _swap(new, target, old)
        else:
            new.rename(target)


def is_writing() -> bool:
    return bool(_in_use)


def _swap(new: Path, folder: Path, old: Path) -> None:
    """Move the files of `new` into `folder`, or else put back those that were there."""
    names = os.listdir(new)
    try:
        for name in names:
            if (folder / name).is_file():
                (folder / name).rename(old / name)
            (new / name).replace(folder / name)
    except BaseException:  # Ctrl-C too
        for name in set(names) - set(os.listdir(new)):
            (folder / name).unlink()
        for kept in old.iterdir():
            kept.replace(folder / kept.name)
        raise


def _replace_folder(draft: Path, target: Path, old: Path) -> None:
    """No move replaces a folder that has files, so the old one steps aside first."""
    for file in filter(Path.is_file, draft.rglob("*")):
        _settle(file, target / file.relative_to(draft))
    try:
        if target.exists():
            target.rename(old)
        draft.rename(target)
    except BaseException:  # Ctrl-C too
        if old.exists() and not target.exists():
            old.rename(target)
        raise


def _settle(draft: Path, target: Path) -> None:
    """Put the draft on the disk, with the permissions of the file that it will replace."""
    with draft.open("rb+") as handle:
        os.fsync(handle.fileno())
    if target.is_file():
        shutil.copymode(target, draft)


@contextmanager
def _scratch(parent: Path, destination: str | os.PathLike[str]) -> Iterator[Path]:
    """A private folder on the destination's disk, from where a move is one step."""
    scratch = parent / f".{os.urandom(8).hex()}.tmp"
    try:
        _in_use.add(scratch)
        scratch.mkdir(mode=0o700)
        yield scratch
    except OSError as error:
        if error.errno is None or (error.filename and scratch.name not in str(error.filename)):
            raise  # about some other file
        raise OSError(error.errno, error.strerror, str(destination)) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        _in_use.discard(scratch)
