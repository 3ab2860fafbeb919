"""CSV, TSV and other delimited text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa

from .buffers import TEXT
from .bulk import read_clean
from .header import TOP_ROWS, Header
from .numerals import evident_mark
from .rows import END_NOTE, pick_columns
from .source import Body, Request

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_SAMPLE_BYTES = 1 << 17  # no cell of a sample can then exceed the csv module's limit


class TextFile:
    def __init__(
        self,
        data: bytes,
        wanted: Sequence[str],
        encoding: str | None,
        separator: str | None,
        notes: list[str],
    ) -> None:
        separator = "\t" if separator in ("tab", r"\t") else separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise ValueError(f'--separator is "{separator}". Give one mark, such as "|", or tab.')
        self._data = _as_utf8(data, encoding, notes)
        self._lines = _first_lines(self._data)
        if len(self._data) > _SAMPLE_BYTES and not self._lines[0].endswith(("\r", "\n")):
            raise ValueError("The first line is over 128 kB long. Save a table so wide as Parquet.")
        self._detected = separator is None
        self._separator = separator or _separator_of(self._lines, wanted)
        reader = _rows(self._lines, self._separator)
        found = [(row, reader.line_num) for row in islice(reader, TOP_ROWS)]
        self.top, self._line_counts = [row for row, _ in found], [count for _, count in found]

    def read(self, request: Request) -> Body:
        separator = self._separator
        alone = len(request.header.names) == 1
        if alone and request.numbers:  # a comma in a lone column is part of the number
            separator = ";"
        elif alone and "," not in request.header.names[0]:  # and so is a semicolon of a label
            separator = ","
        elif not alone and self._detected and separator != ",":
            request.notes.append(f"Read the columns as separated by {_SEPARATORS[separator]}.")
        start = len("".join(self._lines[: self._line_counts[request.header.rows_above]]).encode())
        body = memoryview(self._data)[start : _data_end(self._data, separator, request.notes)]
        if alone and self._data.find(b" ", start) >= 0:  # a line of spaces is a blank line too
            body = memoryview(re.sub(rb"(?m)^ +(?=\r?$)", b"", body))
        last_lines = str(body[-_SAMPLE_BYTES:], "utf-8", "ignore").splitlines()[-TOP_ROWS:]
        first, last = list(_rows(_first_lines(body), separator)), list(_rows(last_lines, separator))

        prefer_point = alone or separator == ","
        shown = evident_mark([row[i] for row in first for i in request.numbers if i < len(row)])
        usual = "." if prefer_point or self._data.find(b".", start) < 0 else None
        mark, has_quotes = request.decimal or shown or usual, self._data.find(b'"', start) >= 0
        if not (columns := read_clean(body, separator, request, mark, first, has_quotes)):
            lines = io.StringIO(str(body, "utf-8"), newline="")
            picked = pick_columns(_rows(lines, separator, strict=True), request, separator)
            columns = [pa.chunked_array([cells], TEXT) for cells in picked]
        return Body(columns, first, last, prefer_point)


def _as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    if encoding:
        try:
            data = data.decode(encoding).replace("\ufeff", "").encode()
        except (LookupError, UnicodeError) as error:
            raise ValueError(
                f'Cannot read the file with --encoding "{encoding}": {error}.'
            ) from None
    elif not data.isascii():
        from bs4.dammit import UnicodeDammit

        # Statistical detectors mistake a few accents among many digits for other scripts.
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
        data = (decoded.unicode_markup or "").replace("\ufeff", "").encode()
        if decoded.original_encoding != "utf-8":
            notes.append(
                f"Read the text as {decoded.original_encoding}; --encoding overrides this."
            )
    if b"\0" in data:
        raise ValueError(
            "The file holds NUL bytes. Save it as CSV, Excel, Parquet or .npy if it is in another "
            "binary format. If it is UTF-16 text, pass --encoding utf-16-le."
        )
    return data


def _first_lines(data: bytes | memoryview) -> list[str]:
    sample = io.StringIO(str(data[:_SAMPLE_BYTES], "utf-8", "ignore"), newline="")
    lines = list(islice(sample, 2 * TOP_ROWS))
    cut_short = len(data) > _SAMPLE_BYTES and len(lines) > 1
    return lines[:-1] if cut_short else lines


def _rows(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator_of(lines: list[str], wanted: Sequence[str]) -> str:
    """The mark by which a row has the names, and most of the rows below it have as many cells."""

    def fit(mark: str) -> tuple[bool, int, bool]:
        rows = [Header(row, 0) for row in islice(_rows(lines, mark), TOP_ROWS)]
        named = next((row for row in rows if wanted and row.has(wanted)), None)
        width = len((named or max(rows, key=Header.n_names)).names)
        n_alike = sum(len(row.names) == width > 1 for row in rows)
        # Commas lose a tie, since they also stand in names and numbers.
        return bool(named), n_alike, n_alike > 0 and mark != ","

    sample = "".join(lines)
    in_names = any(mark in name for name in wanted for mark in _SEPARATORS)  # such as "depth, m"
    marks = [mark for mark in _SEPARATORS if mark in sample or (in_names and sample)] or [","]
    return max(marks, key=fit) if marks[1:] else marks[0]


def _data_end(data: bytes, separator: str, notes: list[str]) -> int:
    """Locate the end of the last line that holds more than spaces and separators."""
    blank = f"{separator} \t\r\n".encode()
    tail = data[-_SAMPLE_BYTES:] if data[-_SAMPLE_BYTES:].strip(blank) else data
    empty_rows = tail[len(tail.rstrip(blank)) :].splitlines(keepends=True)[1:]
    if empty_rows:
        notes.append(END_NOTE)
    return len(data) - sum(map(len, empty_rows))
