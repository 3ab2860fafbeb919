"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(*names: str, metavar: str | None = None, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **more)


DataFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="A CSV file with a header and a row per time step, or - for stdin."
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A fit saved with --save.")]
Json = Annotated[bool, option("--json", help="Print the result as one JSON object.")]
Out = Annotated[
    Path | None,
    option("--out", "--save", metavar="FILE", help="Write the CSV here, not to standard output."),
]
Missing = Annotated[
    list[str] | None,
    option(metavar="TEXT", help="A cell that means a missing value, such as -999. Repeatable."),
]
Decimal = Annotated[
    str | None, option(metavar=".|,", help="The decimal mark, if the file leaves it in doubt.")
]
Seed = Annotated[int, option(metavar="N", min=0, help="The same seed gives the same result.")]
Threads = Annotated[
    int | None, option(metavar="N", min=1, help="Every core by default. It changes no result.")
]
