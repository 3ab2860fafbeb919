"""Excel and OpenDocument workbooks, whose cells become the text that a CSV file would hold."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from .header import TOP_ROWS, find_header, fold
from .rows import END_NOTE, pick_columns
from .source import Body, Request, Row


class Workbook:
    def __init__(
        self, data: bytes, wanted: Sequence[str], sheet: str | None, notes: list[str]
    ) -> None:
        with _readable():
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            named = [name for name in names if sheet is None or fold(name) == fold(sheet)]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in named}
            tops = {
                name: [_texts(row) for row in cells.to_python(nrows=TOP_ROWS, preserve_errors=True)]
                for name, cells in sheets.items()
            }
        if not tops:
            raise ValueError(f'There is no sheet "{sheet}". The workbook has {_listed(names)}.')
        chosen = _choose(tops, wanted)
        if sheet is None and len(names) > 1:
            notes.append(f'Read the sheet "{chosen}".')
        self.top, self._sheet = tops[chosen], sheets[chosen]

    def read(self, request: Request) -> Body:
        below: list[Any] = self._sheet.to_python(preserve_errors=True)[
            request.header.rows_above + 1 :
        ]
        rows = [_texts(cells) for cells in below]
        # Written so, a stored 1.234 cannot be taken for a thousand.
        for position in request.numbers:
            for row, cells in zip(rows, below, strict=True):
                if isinstance(number := cells[position], float) and not number.is_integer():
                    row[position] = f"{number:.17e}".replace(".", request.decimal or ".")
        while rows and not any(rows[-1]):
            rows.pop()
        if len(rows) < len(below):
            request.notes.append(END_NOTE)
        columns = pick_columns((row if any(row) else [""] * 2 for row in rows), request, ",")
        return Body(columns, rows[:TOP_ROWS], rows[-TOP_ROWS:])


def _choose(tops: dict[str, list[Row]], wanted: Sequence[str]) -> str:
    """The only sheet with cells, or else the only one with the columns."""
    used = [name for name, top in tops.items() if any(c.strip() for row in top for c in row)]
    fitting = [name for name in used if find_header(tops[name], wanted).has(wanted)]
    choices = fitting or used or list(tops)[:1]
    if len(choices) > 1:
        fault = "" if fitting else f", and none has the column(s) {_listed(wanted)}"
        raise ValueError(f"The workbook has {_listed(choices)}{fault}. Name one with --sheet.")
    return choices[0]


def _texts(cells: Sequence[Any]) -> Row:
    return [
        cell.value
        if isinstance(cell, CellError)
        else str(cell).removesuffix(".0")
        if isinstance(cell, float)
        else str(cell)
        for cell in cells
    ]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (CalamineError, OSError) as error:
        raise ValueError(
            f"The file is a binary archive, but not a workbook that can be read ({error}). "
            "Unpack it, or save it again with no password."
        ) from None
