"""Arguments and options that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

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
Level = Annotated[float, Option(metavar="P", help="The intervals' level.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Threads = Annotated[
    int | None, Option(metavar="N", min=1, help="Every core by default. It changes no result.")
]


@dataclass(frozen=True)
class Reading:
    """The options that settle what a file leaves in doubt."""

    missing: Missing = None
    decimal: Decimal = None
    date_order: DateOrder = None
    sheet: Sheet = None
    encoding: Encoding = None
    separator: Separator = None

    @property
    def codes(self) -> list[str]:
        return self.missing or []

    def with_codes(self, saved: Sequence[str]) -> "Reading":
        """A fit's codes for a missing value apply to later files too."""
        return replace(self, missing=[*saved, *self.codes])


def numbers(text: str) -> list[float] | None:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        return None


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"--level is {level:g}, but it must lie between 0 and 1, such as 0.95.")
