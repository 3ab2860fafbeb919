"""Hand over a fit: print it, save it and write its report."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import options, output
from .analysis import Part
from .progress import working
from .spelling import respelled

if TYPE_CHECKING:
    from ..fitting import Fit

Interval = Annotated[
    str,
    Option(
        metavar="METHOD",
        help="wald, profile or bootstrap. auto is profile on small data, else wald.",
    ),
]
Save = Annotated[Path | None, Option(metavar="MODEL", help="Save the fit as JSON, to use later.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a report with plots, as one file.")
]


@dataclass(frozen=True)
class Delivery:
    """What to make of a fit."""

    save: Save = None
    report: Report = None
    as_json: options.Json = False
    level: options.Level = 0.95
    interval: Interval = "auto"

    def check(self, *inputs: Path | None) -> None:
        """Refuse before the fit what could not be done after it."""
        from ..fitting.options import choice

        options.check_level(self.level)
        choice(self.interval, "--interval", ["auto", "wald", "profile", "bootstrap"])
        for flag, path in (("--save", self.save), ("--report", self.report)):
            if str(path) == "-":
                raise ValueError(f"{flag} needs the name of a file. To print, use --json.")
            output.check_destination(path, *inputs)
        output.check_distinct(self.save, self.report)

    def deliver(
        self,
        fit: "Fit",
        reading: options.Reading,
        facts: dict[str, Any],
        parts: Mapping[str, Part],
        **forecast: Any,
    ) -> None:
        """Write the files and show the fit, with further `parts`, and in JSON more `facts`."""
        fit = replace(fit, missing_codes=tuple(reading.codes))
        with ExitStack() as jobs:  # a full disk or a closed pipe costs one of them, never all
            try:
                shown = self._ready(fit)
                if self.report is not None:
                    jobs.callback(self._write_report, shown, self.report, forecast)
                jobs.callback(self._show, shown, facts, parts)
            finally:
                if self.save is not None:
                    fit.save(self.save)

    @property
    def _how(self) -> tuple[float, Any]:
        """`check` has seen that the method is one of the library's."""
        return self.level, self.interval

    def _ready(self, fit: "Fit") -> "Fit":
        """Find the intervals, which the fit then keeps, and respell its sentences."""
        from ..fitting import FitWarning

        with working() as progress, warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", FitWarning)
            fit.table(*self._how, progress=progress)
        warned = [*fit.warnings, *(str(w.message) for w in raised if w.category is FitWarning)]
        return replace(fit, warnings=[*map(respelled, warned)], notes=[*map(respelled, fit.notes)])

    def _write_report(self, fit: "Fit", path: Path, forecast: dict[str, Any]) -> None:
        from ..report import write

        write(fit, path, level=self.level, method=self.interval, **forecast)

    def _show(self, fit: "Fit", facts: dict[str, Any], parts: Mapping[str, Part]) -> None:
        if self.as_json:
            self.show_json(fit, facts | {name: data for name, (data, _) in parts.items()})
        else:
            sections = (text for _, text in parts.values())
            print(fit.summary(*self._how), *sections, sep="\n\n")

    def show_json(self, fit: "Fit", facts: dict[str, Any]) -> None:
        output.say("Note", fit.notes)
        output.say("Warning", fit.warnings)
        common = "loglik converged n n_params aic bic cov_type warnings notes"
        how, orders = self._how, fit.comparison
        output.print_json(
            {name: getattr(fit, name) for name in common.split()}
            | {
                "level": self.level,
                "params": fit.table(*how).to_dict("index"),
                "derived": fit.derived(None, *how).to_dict("index"),
                "comparison": None if orders is None else orders.reset_index().to_dict("records"),
            }
            | facts
        )
