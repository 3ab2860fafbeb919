"""Check the rows below the header one by one, so that each is one time step."""

import csv
from collections.abc import Iterable
from typing import Any

from .source import Request

END_NOTE = "Ignored the empty rows at the end."


def pick_columns(rows: Iterable[list[Any]], request: Request, separator: str) -> list[list[Any]]:
    """Return the cells at the positions asked for. Nothing is padded or dropped unreported."""
    width = len(request.header.names)
    named_width = max(i for i, name in enumerate(request.header.names, 1) if name)
    columns: list[tuple[int, list[str]]] = [(position, []) for position in request.positions]
    n_rows, n_skipped, gaps = 0, 0, []
    try:
        for row in rows:
            if len(row) != width or row.count("") == width:
                blank = len(row) <= 1 and not "".join(row).strip()
                empty = not row or (len(row) > 1 and not any(row))
                if (blank and named_width > 1) or (empty and request.skip_empty_rows):
                    n_skipped += 1
                    continue
                if empty:
                    gaps.append(n_rows + 1)
                elif len(row) < named_width or any(row[width:]):
                    raise ValueError(
                        f'Row {n_rows + 1} ("{separator.join(row):.60}") has {len(row)} cell(s), '
                        f"but the header has {named_width}. Give it one cell per column, with "
                        f"quotes around any cell that holds {separator!r}, or delete it if it is "
                        "not data."
                    )
                row = row + [""] * width
            n_rows += 1
            for position, cells in columns:
                cells.append(row[position])
    except csv.Error as error:
        raise ValueError(
            f"Row {n_rows + 1} has a misplaced quotation mark ({error}). Close or remove it."
        ) from error
    if len(gaps) > 2 and gaps in (list(range(1, n_rows, 2)), list(range(2, n_rows, 2))):
        raise ValueError(
            f"Every second row is empty, starting with row {gaps[0]}. "
            "Delete these rows, or write NA in them if they are missing numbers."
        )
    if gaps:
        request.notes.append(
            f"Read {len(gaps)} empty row(s) as missing values, first row {gaps[0]}."
        )
    if n_skipped:
        request.notes.append(f"Skipped {n_skipped} blank line(s).")
    return [cells for _, cells in columns]
