"""Notice a first or last row that is not data: a title, units, totals or a footer."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from .gaps import MISSING
from .header import TOP_ROWS
from .source import Body, Row

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|mean|average):?", re.I)
_FIGURE = re.compile(r"[+-]?[.,]?\d")  # how a number, date or time begins


def check_ends(frame: pd.DataFrame, body: Body, asked: Collection[int], notes: list[str]) -> None:
    first, last = (list(filter(any, rows)) for rows in (body.first_rows, body.last_rows))
    if not first or not last:
        return
    for cell in map(str.strip, body.last_rows[-1]):
        if _TOTAL.fullmatch(cell) and all(
            cell not in map(str.strip, row) for row in first[:-1] + last[:-1]
        ):
            return _check_total(frame, cell, notes)
    for which, row, others in ("first", first[0], first[1:]), ("last", last[-1], last[:-1]):
        if _is_remark(row := [cell.strip() for cell in row], others, asked):
            found = f'The {which} row ("{", ".join(row):.60}") has text where others have numbers'
            if any(cell for position, cell in enumerate(row) if position in asked):
                raise ValueError(f"{found}. Delete it if it holds units or a remark.")
            notes.append(f"{found}, and was read as missing. Delete it if it is not data.")
    if all(dtype.kind != "f" for dtype in frame.dtypes):
        notes += [
            f'Column "{name}" is "{labels.iloc[row]:.40}" only in row {row + 1}. '
            "Delete that row if it is a header, units or a footer."
            for name, labels in frame.items()
            for row in (0, len(frame) - 1)
            if _stands_out(labels, row)
        ]


def check_guessed_header(name: str, labels: pd.Series) -> None:
    """Above labels, a header that nobody named looks like a title, and like a label."""
    is_comment = name.startswith(("#", "```")) and _stands_out(labels, 0)
    if is_comment or labels.eq(name).any() or labels.isna().iloc[0]:
        raise ValueError(
            f'"{name}" may be a title or a value rather than a header. Pass --column with '
            "the name of the column, after adding a header row if there is none."
        )


def _stands_out(labels: pd.Series, row: int) -> bool:
    """Whether the row's label occurs once, in a column where labels mostly recur."""
    sample = labels.iloc[:TOP_ROWS]
    return len(sample) > 2 * sample.nunique() and labels.eq(labels.iloc[row]).sum() == 1


def _check_total(frame: pd.DataFrame, word: str, notes: list[str]) -> None:
    """Refuse a totals row, unless its word may be one of the labels asked for."""
    numbers = frame.select_dtypes("float")
    adds_up = np.isclose(numbers.iloc[:-1].sum(), numbers.iloc[-1], atol=0).any()
    if adds_up or word not in frame.iloc[-1].tolist():
        raise ValueError(f'Row {len(frame)}, marked "{word}", is a summary of the data. Delete it.')
    notes.append(f'Kept row {len(frame)}, labelled "{word}". Delete it if it is a summary.')


def _is_remark(row: Row, others: Sequence[Row], asked: Collection[int]) -> bool:
    """Any text is a valid label, so the sign is text in an unread column of numbers."""
    filled = {i: cell for i, cell in enumerate(row) if cell.lower() not in MISSING}
    if len(others) < 3 or any(map(_FIGURE.match, filled.values())):
        return False
    rest = {i: {other[i].strip() for other in others if i < len(other)} for i in filled}
    if any(cell in rest[i] for i, cell in filled.items()):
        return False
    for position in filled.keys() - asked:
        cells = [cell for cell in rest[position] if cell.lower() not in MISSING]
        if cells and all(map(_FIGURE.match, cells)):
            return True
    return False
