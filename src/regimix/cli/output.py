"""Where a command's results go."""

import json
import math
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .spelling import respelled


def check_destination(path: Path | None, *inputs: Path | None) -> None:
    """Refuse before the work is done, rather than lose it or an input afterwards."""
    if path is None or str(path) == "-":
        return
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the name of a file to write.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".npy", ".zarr"):
        raise ValueError(
            f"{path.suffix} files are read, but not written here. Use .csv for a table."
        )
    for source in filter(None, inputs):
        if source.is_dir() and path.resolve().is_relative_to(source.resolve()):
            raise ValueError(f"{path} would become part of the input. Choose another folder.")
        if path.is_file():
            same = os.fstat(0) if str(source) == "-" else source.stat()
            if os.path.samestat(path.stat(), same):
                raise ValueError(f"{path} is an input, and would be lost. Choose another name.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"There is no folder {path.parent}. Create it, or choose another.")
    _check_access(path)


def check_table(path: Path | None, *inputs: Path | None) -> None:
    """The same for a table, which may also be written in a stored form."""
    if path is None or not is_stored_form(path):
        return check_destination(path, *inputs)
    from ..stored.writing import check_path

    check_path(path, *filter(None, inputs))
    _check_access(path)


def is_stored_form(path: Path | None) -> bool:
    return path is not None and path.suffix in (".npy", ".parquet", ".zarr")


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """The same for the files `names` in a folder, which need not exist yet."""
    if folder.is_dir():
        for name in names:
            check_destination(folder / name)
    elif folder.exists():
        raise ValueError(f"{folder} is a file. Give the name of a folder to write to.")
    else:
        check_destination(folder)


def check_distinct(*paths: Path | None) -> None:
    """Refuse outputs of which one would replace another."""
    files = [path.resolve() for path in paths if path and not path.is_char_device()]
    for path in files:
        if files.count(path) > 1:
            raise ValueError(f"{path.name} is named for two outputs. Give each its own name.")


def say(kind: str, sentences: Iterable[str]) -> None:
    for sentence in sentences:
        print(f"{kind}: {respelled(sentence)}", file=sys.stderr)


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(_strict(document), allow_nan=False))


def _check_access(path: Path) -> None:
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"{path} cannot be written. Choose another name or folder.")


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
