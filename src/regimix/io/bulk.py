"""Read clean delimited text at once, with Arrow. Anything else is left to `rows`."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from .numerals import COMMA_NOTE
from .source import Request, for_arrow


def read_clean(
    body: memoryview, separator: str, request: Request, mark: str | None, has_quotes: bool
) -> list[pa.ChunkedArray]:
    """Give the columns, or none if the rows need checking one by one."""
    columns = _parse(for_arrow(body), separator, request, mark)
    # Arrow counts the cells of each row, but lets empty rows and stray quotation marks pass.
    in_doubt = has_quotes or all(map(_has_gaps, columns))
    if in_doubt and not _is_rectangular(bytes(body), len(request.header.names), separator):
        return []
    return columns


def _parse(
    body: pa.Buffer, separator: str, request: Request, mark: str | None
) -> list[pa.ChunkedArray]:
    """Give the numbers as floats if all are plainly written with `mark`, and else as text."""
    names = [str(i) for i in range(len(request.header.names))]
    text = {names[i]: pa.string() for i in request.positions}
    floats = text | {names[i]: pa.float64() for i in request.numbers}
    for types in [floats, text] if mark else [text]:
        with suppress(pa.ArrowInvalid):
            table = arrow_csv.read_csv(
                pa.BufferReader(body),
                arrow_csv.ReadOptions(column_names=names),
                arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(text),
                    null_values=["", "NA", *request.missing],
                    decimal_point=mark or ".",
                ),
            )
            if types is floats and mark == "," and not request.decimal:
                request.notes.append(COMMA_NOTE)
            return [table[names[i]] for i in request.positions]
    return []


def _has_gaps(column: pa.ChunkedArray) -> bool:
    return column.null_count or (column.type == pa.string() and pc.index(column, "").as_py() >= 0)


def _is_rectangular(body: bytes, width: int, separator: str) -> bool:
    """Whether, without its values, the body is one row repeated, and no row lacks them all."""
    line_end = b"\r\n" if b"\r" in body else b"\n"
    empty_row = separator.encode() * (width - 1) + line_end
    skeleton = body.translate(None, bytes(set(range(256)) - set(f'{separator}"\r\n'.encode())))
    skeleton += b"" if body.endswith(line_end) else line_end
    if b'"' in skeleton and b' "' not in body:
        skeleton = skeleton.replace(b'""', b"").replace(f'"{separator}"'.encode(), b"")
    return (
        skeleton == empty_row * (len(skeleton) // len(empty_row))
        and not body.startswith(empty_row)
        and b"\n" + empty_row not in body
    )
