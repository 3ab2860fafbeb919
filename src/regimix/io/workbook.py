"""Excel and OpenDocument workbooks, whose cells are read as those of a CSV file would be."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum

from .buffers import TEXT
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
        rows = self._sheet.to_python(preserve_errors=True)[request.header.rows_above + 1 :]
        n_rows = len(rows)
        while rows and _is_empty(rows[-1]):
            rows.pop()
        if len(rows) < n_rows:
            request.notes.append(END_NOTE)
        picked = pick_columns(([""] * 2 if _is_empty(row) else row for row in rows), request, ",")
        columns = [_numbers(cells, request.decimal) for cells in picked[: len(request.numbers)]]
        columns += [pa.chunked_array([_texts(cells)], TEXT) for cells in picked[len(columns) :]]
        return Body(columns, [*map(_texts, rows[:TOP_ROWS])], [*map(_texts, rows[-TOP_ROWS:])])


def _is_empty(row: list[Any]) -> bool:
    return row.count("") == len(row)


def _numbers(cells: list[Any], decimal: str | None) -> pa.ChunkedArray:
    if all(type(cell) is float or cell == "" for cell in cells):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.float64())
    texts = _texts(cells)
    for n, cell in enumerate(cells):
        if isinstance(cell, float) and not cell.is_integer():
            texts[n] = f"{cell:.17e}".replace(".", decimal or ".")  # 1.234 would look like 1,234
    return pa.chunked_array([texts], TEXT)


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
