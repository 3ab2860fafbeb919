"""What the HMM commands share: a file's rows as a series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import formulas, options, output, saved

if TYPE_CHECKING:
    from ..fitting import HMMFit
    from ..models.series import Series
    from .table import Table, Wanted

SequenceIds = Annotated[
    str | None, Option(metavar="NAME", help="The column that tells separate series apart.")
]
Step = Annotated[
    str | None,
    Option(
        "--step",
        metavar="STEP",
        help="From one --time to the next, if not to be inferred: D, B (business day), W, M, Q, Y, "
        "such as 15min, or a number. With row, each row simply follows the one before.",
    ),
]


@dataclass(frozen=True)
class Roles:
    """What places each row in its series, and gives it its size."""

    time: options.Time = None
    step: Step = None
    sequence: SequenceIds = None
    trials: options.Trials = None
    exposure: options.Exposure = None

    def read(
        self, file: Path, wanted: list["Wanted"], reading: options.Reading, **more: Any
    ) -> tuple["Table", dict[str, Any]]:
        """The table, and the library's options for it. `more` is for `read_table`."""
        from .reading import read_table

        sizes: dict[str, Any] = {"trials": self.trials, "exposure": self.exposure}
        table = read_table(
            file, wanted, reading, ids=self.sequence, time=self.time, **sizes, **more
        )
        order = {"sequences": table.ids, "time": table.times, "step": self.step}
        return table, order | table.by_row

    def read_as_fitted(
        self,
        fit: "HMMFit",
        file: Path,
        column: list[str] | None,
        reading: options.Reading,
        keep: Sequence[str] = (),
        stream: str = "never",
    ) -> tuple["Table", "Series"]:
        """Read a file as the fit's own was read, except in the roles that are given."""
        from ..io import AbsentColumnError

        columns = {"sequence": fit.sequence_column, "time": fit.time_column, **fit.sizes}
        reused = saved.reused(columns, vars(self))
        try:
            table, how = replace(self, **reused).read(
                file,
                saved.wanted_by(fit, column),
                reading.with_codes(fit.missing_codes),
                keep=keep,
                covariates=formulas.of_fit(fit),
                stream="never" if fit.model.designs else stream,
            )
        except AbsentColumnError as error:
            for role in (role for role, name in reused.items() if name == error.column):
                without = f', or pass --{role} "" for none' * (role not in fit.sizes)
                advice = f"The fit took its {role} from it. Name another with --{role}{without}."
                raise ValueError(f"{error} {advice}") from None
            raise
        y = table.to_fit(fit.model.emission.columns)
        series = fit.model._read(y, fit._as_fitted(y, how))
        output.say("Note", series.notes)
        output.say("Warning", series.warnings)
        if self.time is None and table.times is None and fit.step not in (None, "row"):
            output.say("Note", ["The fit's rows had times. Without --time, these are consecutive."])
        return table, series
