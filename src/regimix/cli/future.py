"""What a forecast is told about the steps ahead."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import formulas, options, saved

if TYPE_CHECKING:
    from ..fitting import HMMFit

Draws = Annotated[
    int,
    Option(metavar="N", min=0, help="Add the estimates' uncertainty to a forecast: try 200 draws."),
]
Sizes = Annotated[
    str | None,
    Option(metavar="X[,X...]", help="For a forecast: one value, or one for each step."),
]
Covariates = Annotated[
    Path | None, Option(metavar="FILE", help="For a forecast: the covariates, a row for each step.")
]


@dataclass(frozen=True)
class Future:
    draws: Draws = 0
    future_trials: Sizes = None
    future_exposure: Sizes = None
    future_data: Covariates = None

    def sizes(self) -> dict[str, Any]:
        """The library's `future_trials` and `future_exposure`."""
        given = {"trials": self.future_trials, "exposure": self.future_exposure}
        for name, text in given.items():
            if text is not None and not options.numbers(text):
                advice = "Give numbers, such as 10 or 10,12,9."
                raise ValueError(f'--future-{name} is "{text}". {advice}')
        return {f"future_{name}": text and options.numbers(text) for name, text in given.items()}

    def covariates(self, fit: "HMMFit", reading: options.Reading) -> dict[str, Any]:
        """The library's `future_data`, with any ids and times that it is given for."""
        ids, time = map(saved.name_of, (fit.sequence_column, fit.time_column))
        table = formulas.read(self.future_data, fit, reading, ids=ids, time=time)
        if table is None or table.data is None:
            return {}
        labels = {x.name: x for x in (table.ids, table.times) if x is not None}
        return {"future_data": labels | dict(table.data.items())}
