"""Find the header row and the columns asked for."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from .escape import unescape

TOP_ROWS = 100
_NUMERAL = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")


class AbsentColumnError(ValueError):
    def __init__(self, column: str, advice: str) -> None:
        super().__init__(f'There is no column "{column}".{advice}')
        self.column = column


@dataclass(frozen=True)
class Header:
    names: list[str]
    rows_above: int

    def has(self, wanted: Sequence[str]) -> bool:
        return set(map(fold, wanted)) <= set(map(fold, self.names))

    def position(self, wanted: str) -> int:
        found = [i for i, name in enumerate(self.names) if name == wanted]
        found = found or [i for i, name in enumerate(self.names) if fold(name) == fold(wanted)]
        if len(found) > 1:
            raise ValueError(
                f'Columns {found[0] + 1} and {found[1] + 1} both have the name "{wanted}". '
                "Rename one of them."
            )
        if not found:
            hint = "".join(f' Did you mean "{name}"?' for name in self.nearest(wanted))
            raise AbsentColumnError(wanted, f"{hint} {self.describe()}")
        return found[0]

    def positions(self, wanted: Sequence[str], notes: list[str]) -> dict[str, int]:
        found = {name: self.position(name) for name in wanted}
        for name, position in found.items():
            if list(found.values()).count(position) > 1:
                raise ValueError(
                    f'Column "{self.names[position]}" is asked for twice. Name it once.'
                )
            if self.names[position] != name:
                notes.append(f'Read column "{self.names[position]}" as "{name}".')
        return found

    def only_other(self, taken: Sequence[str]) -> str:
        """Name the one column that is not among `taken`."""
        used = {self.position(name) for name in taken}
        others = [name for i, name in enumerate(self.names) if name and i not in used]
        if len(others) != 1 or self.has_numerals():
            raise ValueError(f"{self.describe()} Pass --column to say which column to use.")
        return others[0]

    def nearest(self, wanted: str) -> list[str]:
        folded = {fold(name): name for name in self.names}
        return [folded[name] for name in get_close_matches(fold(wanted), folded, n=1)]

    def has_numerals(self) -> bool:
        return any(_NUMERAL.fullmatch(name) for name in self.names)

    def n_names(self) -> int:
        return 1 if self.has_numerals() else sum(map(bool, self.names))

    def describe(self) -> str:
        listed = ", ".join(f'"{name:.60}"' for name in self.names[:30] if name)
        hint = " If that row is data, add a header row above it." if self.has_numerals() else ""
        if re.search(r"[;\t|]", listed) or (len(self.names) == 1 and " " in listed):
            hint += " If a name holds several columns, pass --separator."
        return f"The header has {listed}{', ...' if len(self.names) > 30 else ''}.{hint}"


def find_header(top: Sequence[Sequence[str]], wanted: Sequence[str]) -> Header:
    """Return the first row that names every wanted column or, failing that, the likeliest."""
    candidates = []
    for header in _candidates(top, wanted):
        if wanted and header.has(wanted):
            return header
        candidates.append(header)
    if not candidates:
        raise ValueError("The file is empty. It needs a header row and rows of data.")

    def likelihood(header: Header) -> tuple[int, int]:
        return sum(len(header.nearest(name)) for name in wanted), header.n_names()

    return max(candidates, key=likelihood)


def fold(name: str) -> str:
    """What is left of a name when letter case, spacing and the form of characters may differ."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _candidates(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> Iterator[Header]:
    """Rows of numbers are data, unless they are the widest so far or plainly hold the names."""
    widest = widest_numbers = 0
    for rows_above, row in enumerate(rows):
        names = list(map(unescape, row))
        header, width = Header(names, rows_above), sum(map(bool, names))
        if width and names[0].startswith("sep="):  # a hint for Excel
            continue
        if not header.has_numerals():
            if width:
                yield header
        elif width > widest_numbers:
            if width > widest or _plainly_names(header, rows[rows_above + 1 :], wanted):
                yield header
            widest_numbers = width
        widest = max(widest, width)


def _plainly_names(header: Header, below: Sequence[Sequence[str]], wanted: Sequence[str]) -> bool:
    """Whether the row has the names, and they can be neither values nor a column's number."""
    if not wanted or not header.has(wanted):
        return False
    names = set(map(fold, wanted))
    values = {fold(unescape(cell)) for row in below for cell in row}
    return not names <= values | set(map(str, range(len(header.names) + 1)))
