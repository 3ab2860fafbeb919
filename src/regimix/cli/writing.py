"""Write a table of results: the user's columns and then ours, as CSV or in a stored form."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..io import categories, write_csv
from ..io.labels import as_text, tidy
from ..io.streamed import Streamed
from ..stored import write
from .output import is_stored_form, print_json

_Form = Callable[[pd.Series], pd.Series]


def write_table(
    given: Sequence[Any], made: dict[str, Any], out: Path | None, as_json: bool, **facts: Any
) -> None:
    # Counts are read as floats, but should go out as they came in.
    frame = _joined({c.name: c.astype("Int64") if _is_whole(c) else c for c in given}, made)
    if is_stored_form(out):
        texts = [
            name for name, column in frame.items() if pd.api.types.is_string_dtype(column.dropna())
        ]
        typed = frame.assign(**{name: categories(frame[name], [], [""]) for name in texts})
        write(out, [typed.astype({n: _stored_type([c]) for n, c in typed.items()})], len(frame))
    elif not as_json or (out is not None and str(out) != "-"):
        write_csv(frame, out)
    if as_json:
        print_json({**facts, "columns": frame.to_dict("list")})


def stream_table(
    kept: Sequence[Streamed],
    fitted: Sequence[Streamed],
    made: Iterable[Mapping[str, Any]],
    out: Path | None,
) -> None:
    """The same table, for columns that are on disk, and ours `made` a run of rows at a time."""
    columns = {column.name: column for column in (*kept, *fitted)}
    forms = {name: _form(column, column in kept, out) for name, column in columns.items()}

    def frames() -> Iterator[pd.DataFrame]:
        rows = slice(0, 0)
        for ours in made:
            rows = slice(rows.stop, rows.stop + len(next(iter(ours.values()))))
            yield _joined({name: forms[name](c.read(rows)) for name, c in columns.items()}, ours)

    if is_stored_form(out):
        write(out, frames(), len(fitted[0]))
    else:
        write_csv(frames(), out)


def state_columns(path: Any, probabilities: Any) -> dict[str, Any]:
    columns = enumerate(np.asarray(probabilities).T)
    return {"state": np.asarray(path)} | {f"p{j}": values for j, values in columns}


def with_times_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Which CSV and JSON can hold."""
    kinds = table.dtypes.items()
    return table.astype({n: str for n, k in kinds if k.kind in "Mm" or k.name.startswith("period")})


def _joined(columns: dict[Any, Any], made: Mapping[str, Any]) -> pd.DataFrame:
    """Ours give way if a name is taken."""
    for name, values in made.items():
        while name in columns:
            name += "_"
        columns[name] = values
    return pd.DataFrame(columns, copy=False)


def _form(column: Streamed, is_kept: bool, out: Path | None) -> _Form:
    """How to write every piece alike, which takes a look at all of them."""
    if is_stored_form(out):
        return partial(pd.Series.astype, dtype=_stored_type(column.pieces()))
    if is_kept:
        dtype = pd.concat([piece[:1].copy() for piece in column.pieces()]).dtype
        return lambda piece: tidy(as_text(piece.astype(dtype)), column.name, [])
    are_whole = (_is_whole(piece) or piece.dtype.kind in "iu" for piece in column.pieces())
    return partial(pd.Series.astype, dtype="Int64") if all(are_whole) else pd.Series.copy


def _stored_type(pieces: Iterable[pd.Series]) -> Any:
    kinds, has_gaps, firsts = set(), False, []
    for piece in pieces:
        if piece.notna().any():
            kinds.add(pd.api.types.infer_dtype(piece))
        has_gaps |= piece.hasnans
        firsts.append(piece[:1].copy())
    dtype = pd.concat(firsts).dtype
    if kinds == {"integer"} and dtype.kind != "f":
        plain = getattr(dtype, "numpy_dtype", "int64" if dtype.kind == "O" else dtype)
        return "Int64" if has_gaps else plain
    if kinds <= {"integer", "floating", "mixed-integer-float"}:
        return dtype if dtype == "float32" else "float64"
    return dtype if dtype.kind in "bmM" else "string"


def _is_whole(column: Any) -> bool:
    return column.dtype.kind == "f" and not ((abs(column) % 1 > 0) | (abs(column) > 1e15)).any()
