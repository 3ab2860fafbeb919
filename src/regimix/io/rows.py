"""Check the rows below the header and give them all the header's width."""

import csv
import io
import re

from .header import Header

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|mean|average):?", re.I)


def rectangular(body: bytes, header: Header, separator: str, notes: list[str]) -> bytes:
    """Return the data rows, one to a time step, so that pandas pads and drops nothing."""
    if _is_rectangular(body, len(header.names), separator):
        return body
    width = len(header.names)
    named_width = max(i for i, name in enumerate(header.names, 1) if name)
    rewritten = io.StringIO()
    writer = csv.writer(rewritten, delimiter=separator)
    n_rows, n_skipped, gaps = 0, 0, []
    end = _data_end(body, separator)
    lines = io.StringIO(body[:end].decode(), newline="")
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            blank = len(row) <= 1 and not "".join(row).strip()
            if blank and named_width > 1:
                n_skipped += 1
                continue
            n_rows += 1
            if not row or (len(row) > 1 and not any(row)):
                gaps.append(n_rows)
            elif len(row) < named_width or any(row[width:]):
                raise ValueError(
                    f'Row {n_rows} ("{separator.join(row):.60}") has {len(row)} cell(s), but the '
                    f"header has {named_width}. Give it one cell per column, with quotes around "
                    f"any cell that holds {separator!r}, or delete it if it is not data."
                )
            writer.writerow(row[:width] + [""] * (width - len(row)))
    except csv.Error as error:
        raise ValueError(
            f"Row {n_rows + 1} has a misplaced quotation mark. Close or remove it."
        ) from error
    if len(gaps) > 2 and gaps in (list(range(1, n_rows, 2)), list(range(2, n_rows, 2))):
        raise ValueError(
            f"Every second row is empty, starting with row {gaps[0]}. "
            "Delete these rows, or write NA in them if they are missing numbers."
        )
    if gaps:
        notes.append(f"Read {len(gaps)} empty row(s) as missing values, first row {gaps[0]}.")
    if n_skipped:
        notes.append(f"Skipped {n_skipped} blank line(s).")
    if body[end:] not in (b"", b"\n", b"\r\n", b"\r"):
        notes.append("Ignored the empty rows at the end.")
    return rewritten.getvalue().encode()


def totals_word(body: bytes, separator: str) -> str | None:
    """Find a word such as "Total" that is in the last row and nowhere else."""
    last_line = body[body.rfind(b"\n", 0, -1) + 1 :].decode()
    for cell in last_line.split(separator):
        if _TOTAL.fullmatch(word := cell.strip('" \r\n')) and body.count(word.encode()) == 1:
            return word
    return None


def _is_rectangular(body: bytes, width: int, separator: str) -> bool:
    """Spare a clean file the row-by-row pass: without its values, it is one row repeated."""
    line_end = b"\r\n" if b"\r" in body else b"\n"
    empty_row = separator.encode() * (width - 1) + line_end
    values = bytes(set(range(256)) - set(f'{separator}"\r\n'.encode()))
    skeleton = body.translate(None, values).replace(b'""', b"")
    return (
        skeleton == empty_row * (len(skeleton) // len(empty_row))
        and not body.startswith(empty_row)
        and b"\n" + empty_row not in body
        and body[_data_end(body, separator) :] == line_end
    )


def _data_end(body: bytes, separator: str) -> int:
    """Locate the end of the last line that holds more than spaces and separators."""
    content = len(body.rstrip(f"{separator} \t\r\n".encode()))
    return content and content + len(body[content:].splitlines()[0])
