"""Find the header row, its separator and the columns asked for."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from .escape import unescape

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_NUMERAL = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")


class AbsentColumnError(ValueError):
    def __init__(self, column: str, advice: str) -> None:
        super().__init__(f'There is no column "{column}".{advice}')
        self.column = column


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    rows_above: int
    end: int  # byte offset of the first data row

    def position(self, wanted: str) -> int:
        found = [i for i, name in enumerate(self.names) if name == wanted]
        found = found or [i for i, name in enumerate(self.names) if _fold(name) == _fold(wanted)]
        if len(found) > 1:
            raise ValueError(
                f'Columns {found[0] + 1} and {found[1] + 1} both have the name "{wanted}". '
                "Rename one of them."
            )
        if not found:
            hint = "".join(f' Did you mean "{name}"?' for name in self.nearest(wanted))
            raise AbsentColumnError(wanted, f"{hint} {self.describe()}")
        return found[0]

    def only_other(self, taken: Sequence[str]) -> str:
        """Name the one column that is not among `taken`."""
        used = {self.position(name) for name in taken}
        others = [name for i, name in enumerate(self.names) if name and i not in used]
        if len(others) != 1 or self.has_numerals():
            raise ValueError(f"{self.describe()} Pass --column to say which column to use.")
        return others[0]

    def nearest(self, wanted: str) -> list[str]:
        folded = {_fold(name): name for name in self.names}
        return [folded[name] for name in get_close_matches(_fold(wanted), folded, n=1)]

    def has_numerals(self) -> bool:
        return any(_NUMERAL.fullmatch(name) for name in self.names)

    def describe(self) -> str:
        listed = ", ".join(f'"{name}"' for name in self.names[:30] if name)
        hint = " If that row is data, add a header row above it." if self.has_numerals() else ""
        return f"The header has {listed}{', ...' if len(self.names) > 30 else ''}.{hint}"


def find_header(data: bytes, wanted: Sequence[str]) -> Header:
    """Return the first row that names every wanted column or, failing that, the likeliest."""
    candidates = sorted(_candidates(data), key=lambda header: header.rows_above)
    if not candidates:
        raise ValueError("The file is empty. It needs a header row and rows of data.")
    for header in candidates:
        if wanted and set(map(_fold, wanted)) <= set(map(_fold, header.names)):
            return header

    def likelihood(header: Header) -> tuple[int, int]:
        width = 1 if header.has_numerals() else sum(map(bool, header.names))
        return sum(len(header.nearest(name)) for name in wanted), width

    return max(candidates, key=likelihood)


def _candidates(data: bytes) -> Iterator[Header]:
    start = data[: csv.field_size_limit()].decode(errors="ignore")
    for separator in SEPARATORS:
        lines = io.StringIO(start, newline="")
        rows, widest = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
        for rows_above, row in enumerate(islice(rows, 100)):
            names = [unescape(cell) for cell in row]
            width = sum(map(bool, names))
            # Numbers below a row as wide are data, even if a cell matches a column's name.
            if width > widest or (width and not any(map(_NUMERAL.fullmatch, names))):
                yield Header(names, separator, rows_above, len(start[: lines.tell()].encode()))
            widest = max(widest, width)


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
