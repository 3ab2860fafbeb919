"""Read named columns from a file of any format, and report every guess."""

import gzip
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from .arrays import Arrays
from .ends import check_ends, check_guessed_header
from .header import find_header
from .labels import tidy
from .numerals import mostly_numerals, parse_numbers
from .source import Request, Source

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_columns(
    path: Path,
    *,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    either: Sequence[str] = (),
    copied: Sequence[str] = (),
    optional: Sequence[str] = (),
    only: Literal["numbers", "labels"] | None = None,
    skip_empty_rows: bool = False,
    decimal: str | None = None,
    missing: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the columns asked for, and a note for each guess made while reading them.

    `numbers` are float64 and `labels` are text; both have NaN for missing values. A column of
    `either` kind is numbers if most of its cells are. With `only`, the
    file's one other column is read as that kind and comes first in the frame. `copied` are further
    labels, which have no bearing on how the rest is read. Labels that are `optional` may be absent.
    A row of empty cells is missing values, unless `skip_empty_rows`.
    The other arguments are the commands' options of those names.
    The path `-` is standard input, and a folder holds Parquet files or Zarr data.
    Any fault in the file raises a ValueError.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f'--decimal is "{decimal}", but it must be "." or ",".')
    if both := set(numbers) & set(labels):
        raise ValueError(f'Column "{min(both)}" cannot be read both as numbers and as labels.')
    notes: list[str] = []
    kinds: dict[str, str] = {}
    for kind, names in {
        "numbers": numbers,
        "labels": labels,
        "either": either,
        "copied": copied,
    }.items():
        kinds |= {name: kind for name in names if name not in kinds}
    required = [name for name in kinds if name not in optional]
    source = _source(data := _load(path), required, sheet, encoding, separator, notes)
    header = find_header(source.top, required)
    kinds = {name: kind for name, kind in kinds.items() if name in required or header.has([name])}
    guessed = {header.only_other(list(kinds)): only} if only else {}
    kinds = {**guessed, **kinds}
    if header.rows_above:
        notes.append(f"Skipped {header.rows_above} row(s) above the header.")
    positions = header.positions(list(kinds), notes)

    numeric = {name: at for name, at in positions.items() if kinds[name] == "numbers"}
    others = {name: at for name, at in positions.items() if name not in numeric}
    # A sheet has no blank lines, but a time step would still have its cells in the other columns.
    has_unread = sum(map(bool, header.names)) > sum(kind != "copied" for kind in kinds.values())
    skip_empty_rows |= has_unread and isinstance(data, bytes) and data.startswith(_WORKBOOK)
    asked = [*numeric.values()], [*others.values()]
    body = source.read(Request(header, *asked, decimal, missing, skip_empty_rows, notes))
    if not len(body.columns[0]):
        raise ValueError("The file has a header but no rows of data.")

    cells = dict(zip([*numeric, *others], body.columns, strict=True))
    texts = [name for name in others if kinds[name] != "either" or not mostly_numerals(cells[name])]
    columns = {name: tidy(cells.pop(name), name, notes) for name in texts}
    for name in columns.keys() & guessed if body.first_rows else ():
        check_guessed_header(name, columns[name])
    columns |= parse_numbers(cells, decimal, missing, prefer_point=body.prefer_point, notes=notes)
    frame = pd.DataFrame({name: columns[name] for name in positions}, copy=False)
    check_ends(frame, body, positions.values(), notes)
    return frame, list(dict.fromkeys(notes))


def _load(path: Path) -> bytes | Path:
    """A folder is left for its own reader."""
    if str(path) != "-" and path.is_dir():
        return path
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {path}: {reason}.") from error


def _source(
    data: bytes | Path,
    wanted: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    separator: str | None,
    notes: list[str],
) -> Source:
    """Know the format by its first bytes: a name may be wrong, and standard input has none."""
    if isinstance(data, bytes) and data.startswith(_WORKBOOK):
        from .workbook import Workbook

        return Workbook(data, wanted, sheet, notes)
    if sheet is not None:
        raise ValueError("The file is not a workbook, so it has no sheets. Leave out --sheet.")
    if isinstance(data, Path) or data.startswith((b"PAR1\x15", b"\x93NUMPY")):
        return Arrays(data, wanted)
    from .text import TextFile

    return TextFile(data, wanted, encoding, separator, notes)
