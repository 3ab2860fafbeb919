"""Arguments and options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

DataFile = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="CSV, Excel, Parquet (file or folder), .npy, Zarr, or - for standard input.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A fit saved with --save.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Out = Annotated[
    Path | None,
    Option(
        "--out",
        "--save",
        metavar="FILE",
        help="Write the table here: .csv, .parquet, .npy or .zarr.",
    ),
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="A cell that means a missing value, such as -999. Repeatable."),
]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="The decimal mark, if the file leaves it in doubt.")
]
DateOrder = Annotated[
    str | None,
    Option(metavar="dmy|mdy|ymd", help="How to read dates such as 01/02/2024, if in doubt."),
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="The workbook's sheet, if several would do.")
]
Separator = Annotated[
    str | None, Option(metavar="MARK", help="What parts the columns, if it is not found by itself.")
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="Such as cp1251, if the text is neither Unicode nor Western."),
]
Time = Annotated[
    str | None,
    Option(metavar="NAME", help="The column of dates, times, months, quarters, years or steps."),
]
Trials = Annotated[
    str | None, Option(metavar="NAME", help="For binomial: the column of each row's trials.")
]
Exposure = Annotated[
    str | None, Option(metavar="NAME", help="For counts: the column of each row's exposure.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Threads = Annotated[
    int | None, Option(metavar="N", min=1, help="Every core by default. It changes no result.")
]


@dataclass(frozen=True)
class Reading:
    """The options that settle what a file leaves in doubt."""

    missing: list[str]
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None


def reads(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which reach it as its parameter `reading`."""

    def run(
        *,
        missing: Missing = None,
        decimal: Decimal = None,
        date_order: DateOrder = None,
        sheet: Sheet = None,
        encoding: Encoding = None,
        separator: Separator = None,
        **own: Any,
    ) -> None:
        reading = Reading(missing or [], decimal, date_order, sheet, encoding, separator)
        command(**own, reading=reading)

    return with_options(command, run, "reading")


def with_options(
    command: Callable[..., None], run: Callable[..., None], *supplied: str
) -> Callable[..., None]:
    """`run`, with the command's own options but those `supplied` by it, and then its own."""
    parameters = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for function in (command, run)
        for parameter in signature(function).parameters.values()
        if parameter.name not in (*supplied, "own")
    ]
    joined: Any = wraps(command)(run)
    joined.__signature__ = signature(command).replace(parameters=parameters)
    joined.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return joined
