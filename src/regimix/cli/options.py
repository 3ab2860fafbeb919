"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DataFile = Annotated[
    Path,
    Argument(
        metavar="FILE", help="A CSV file with a header and a row per time step, or - for stdin."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A fit saved with --save.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Out = Annotated[
    Path | None,
    Option("--out", "--save", metavar="FILE", help="Write the CSV here, not to standard output."),
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="A cell that means a missing value, such as -999. Repeatable."),
]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="The decimal mark, if the file leaves it in doubt.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Threads = Annotated[
    int | None, Option(metavar="N", min=1, help="Every core by default. It changes no result.")
]
