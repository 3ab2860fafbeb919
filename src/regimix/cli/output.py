"""Where a command's results go."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def check_destination(path: Path | None, *inputs: Path | None) -> None:
    """Refuse before the work is done, rather than lose it or an input afterwards."""
    if path is None or str(path) == "-":
        return
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the name of a file to write.")
    if path.is_file():
        for source in filter(None, inputs):
            same = os.fstat(0) if str(source) == "-" else source.stat()
            if os.path.samestat(path.stat(), same):
                raise ValueError(f"{path} is an input, and would be lost. Choose another name.")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"There is no folder {path.parent}. Create it, or choose another.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"{path} cannot be written. Choose another name or folder.")


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(_strict(document), allow_nan=False))


def write_table(
    given: Sequence[Any], made: dict[str, Any], out: Path | None, as_json: bool, **facts: Any
) -> None:
    """Write the user's columns and then ours, which give way if a name is taken."""
    import pandas as pd

    from ..io import write_csv

    # Counts are read as floats, but should go out as they came in.
    columns = {c.name: c.astype("Int64") if _is_whole(c) else c for c in given}
    for name, values in made.items():
        while name in columns:
            name += "_"
        columns[name] = values
    frame = pd.DataFrame(columns)
    if not as_json or (out is not None and str(out) != "-"):
        write_csv(frame, out)
    if as_json:
        print_json({**facts, "columns": frame.to_dict("list")})


def _is_whole(column: Any) -> bool:
    return column.dtype.kind == "f" and not ((abs(column) % 1 > 0) | (abs(column) > 1e15)).any()


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
