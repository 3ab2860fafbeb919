"""Read named columns from a CSV file and report every guess."""

import gzip
import io
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from .escape import unescape
from .header import SEPARATORS, find_header
from .numerals import parse_numbers
from .rows import rectangular, totals_word

# From 3.1 pandas always reads floats exactly, and warns about this option.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


def read_columns(
    path: Path,
    *,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    decimal: str | None = None,
    missing: Sequence[str] = (),
    only: Literal["numbers", "labels"] | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the columns asked for, and a note for each guess made while reading them.

    `numbers` are float64 and `labels` are text; both have NaN for missing values. `decimal` is
    "." or ",", and `missing` lists more spellings of a missing number. With `only`, the file's one
    other column is read as that kind and comes first in the frame. The path `-` is standard
    input. Any fault in the file raises a ValueError.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f'--decimal is "{decimal}", but it must be "." or ",".')
    if both := set(numbers) & set(labels):
        raise ValueError(f'Column "{min(both)}" cannot be read both as numbers and as labels.')
    notes: list[str] = []
    data = _load(path, notes)
    named = [*numbers, *labels]
    header = find_header(data, named)
    other = [header.only_other(named)] if only else []
    numbers = list(dict.fromkeys([*other, *numbers] if only == "numbers" else numbers))
    labels = list(dict.fromkeys([*other, *labels] if only == "labels" else labels))
    positions = {name: header.position(name) for name in other + named}
    if header.separator != ",":
        notes.append(f"Read the columns as separated by {SEPARATORS[header.separator]}.")
    if header.rows_above:
        notes.append(f"Skipped {header.rows_above} row(s) above the header.")
    for name, position in positions.items():
        if header.names[position] != name:
            notes.append(f'Read column "{header.names[position]}" as "{name}".')

    # A comma in a lone column of numbers is part of the number.
    separator = ";" if len(header.names) == 1 and numbers else header.separator
    body = rectangular(data[header.end :], header, separator, notes)
    if not body:
        raise ValueError("The file has a header but no rows of data.")

    def parse(names: Sequence[str], **options: Any) -> pd.DataFrame:
        table = pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            names=range(len(header.names)),
            usecols=[positions[name] for name in names],
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            low_memory=False,
            **options,
            **_EXACT,
        )
        return pd.DataFrame({name: table[positions[name]] for name in names})

    frame = parse(
        list(positions),
        dtype={positions[name]: object for name in labels},
        na_values={positions[name]: ["", "NA", "NaN", "nan", *missing] for name in numbers},
    )
    for name in labels:
        frame[name] = _labels(frame[name], notes)
        if [name] == other and (frame[name].eq(name).any() or frame[name].isna().iloc[0]):
            raise ValueError(
                f'"{name}" may be a title or a value rather than a header. Pass --column with '
                "the name of the column, after adding a header row if there is none."
            )
    if numbers:
        prefer_point = header.separator == "," or decimal == "."
        if decimal == "," or not _is_settled(frame[numbers], prefer_point or b"." not in body):
            text = parse(numbers, dtype=object, na_filter=False)
            frame[numbers] = parse_numbers(
                text, decimal, missing, prefer_point=prefer_point, notes=notes
            )
        frame[numbers] = frame[numbers].astype(np.float64)
    if word := totals_word(body, separator):
        _check_last_row(frame, word, numbers, notes)
    return frame, notes


def _load(path: Path, notes: list[str]) -> bytes:
    """Return the file's text as UTF-8, ending in a line break."""
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot read {path}: {reason}.") from error
    if not data.isascii():
        from bs4.dammit import UnicodeDammit

        # Statistical detectors mistake a few accents among many digits for other scripts.
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
        data = (decoded.unicode_markup or "").replace("\ufeff", "").encode()
        if decoded.original_encoding != "utf-8":
            notes.append(f"Read the text as {decoded.original_encoding}.")
    if b"\0" in data:
        raise ValueError(
            f"{path} holds NUL bytes, as Excel, Parquet and other binary files do. "
            "Save it as CSV in UTF-8."
        )
    return data if data.endswith((b"\n", b"\r")) else data + b"\n"


def _is_settled(numbers: pd.DataFrame, point_is_decimal: bool) -> bool:
    """Whether pandas found only numbers, and no point in them can be a thousands mark."""
    if any(dtype.kind not in "fiu" for dtype in numbers.dtypes):
        return False
    return point_is_decimal or bool(((numbers - numbers.round(3)).abs() > 0).any(axis=None))


def _labels(cells: pd.Series, notes: list[str]) -> pd.Series:
    codes, distinct = pd.factorize(cells.to_numpy())
    labels = [unescape(cell) or None for cell in distinct]
    if any(cell != cell.strip() and not cell.startswith("'") for cell in distinct):
        notes.append(f'Ignored the spaces around labels in column "{cells.name}".')
    return pd.Series(labels).take(codes).reset_index(drop=True)


def _check_last_row(frame: pd.DataFrame, word: str, numbers: list[str], notes: list[str]) -> None:
    """Refuse a totals row, unless its word may be one of the labels asked for."""
    last = frame.iloc[-1]
    adds_up = any(np.isclose(frame[name].iloc[:-1].sum(), last[name], atol=0) for name in numbers)
    if adds_up or word not in last.tolist():
        raise ValueError(f'Row {len(frame)}, marked "{word}", is a summary of the data. Delete it.')
    notes.append(f'Kept row {len(frame)}, labelled "{word}". Delete it if it is a summary.')
