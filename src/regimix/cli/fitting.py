"""What the commands that fit a model share: their options, and how they hand over the fit."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import output
from .progress import progress_bar
from .spelling import respelled

if TYPE_CHECKING:
    from ..fitting import Fit

Columns = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A column to fit; repeat for more. Not needed if there is one."),
]
Families = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="Counts: poisson, negbinomial, binomial. Any number: normal, student, or mvnormal for "
        "correlated columns. Above 0: exponential, gamma, lognormal. Shares: beta. Angles: "
        "vonmises. Labels: categorical. With a mass at 0: such as zero-inflated-gamma. "
        "Give one for all columns, or one for each.",
    ),
]
States = Annotated[
    str, Option(metavar="N|N-M", help="The number of states, or a range to compare by BIC.")
]
Tied = Annotated[
    list[str] | None,
    Option(metavar="KIND", help="A parameter with one value for all, such as sd. Repeatable."),
]
Fixed = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="A known value, such as 'sd[0]=1'. Repeatable."),
]
Covariance = Annotated[
    str | None,
    Option(metavar="FORM", help="For mvnormal: full (the default), diagonal, spherical or shared."),
]
CovType = Annotated[
    str | None,
    Option(
        metavar="KIND",
        help="Standard errors: observed, expected or sandwich. By default, the safe one.",
    ),
]
Interval = Annotated[
    str,
    Option(
        metavar="METHOD",
        help="wald, profile or bootstrap. auto is profile on small data, else wald.",
    ),
]
Level = Annotated[float, Option(metavar="P", help="The intervals' level.")]
Save = Annotated[Path | None, Option(metavar="MODEL", help="Save the fit as JSON, to use later.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a report with plots, as one file.")
]
Device = Annotated[str, Option(metavar="cpu|cuda", help="Where the passes over the data run.")]
MaxIter = Annotated[int, Option(metavar="N", min=1, help="The most steps in a climb.")]


def families_for(names: Sequence[Any], family: Sequence[str]) -> list[str]:
    """The name of each column's family."""
    from ..families import Family

    families = [Family.named(name).name for name in family]
    if len(families) not in (1, len(names)):
        raise ValueError(
            f"There are {len(families)} families for {len(names)} column(s). "
            "Give one --family for all columns, or one for each --column."
        )
    return families * (len(names) // len(families))


def emission(columns: Sequence[str], families: Sequence[str]) -> Any:
    """The `family` of a fit. All the mvnormal columns form one group."""
    joint = tuple(c for c, family in zip(columns, families, strict=True) if family == "mvnormal")
    parts = {joint if c in joint else c: f for c, f in zip(columns, families, strict=True)}
    return parts if len(parts) > 1 else families[0]


def numbers(text: str) -> list[float] | None:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        return None


def known_values(fixed: Sequence[str] | None) -> dict[str, list[float]]:
    known = {}
    for text in fixed or ():
        name, _, values = text.rpartition("=")
        if not (name and (parsed := numbers(values))):
            raise ValueError(
                f"--fixed is \"{text}\". Give a name and a number, such as 'sd[0]=1.5'."
            )
        known[name.strip()] = parsed
    return known


def orders(text: str, flag: str) -> int | range:
    """A number of states or classes, or a range of them to compare."""
    found = re.fullmatch(r"([1-9]\d{0,8})(?:-([1-9]\d{0,8}))?", text.strip())
    if not found or int(found[2] or found[1]) < int(found[1]):
        raise ValueError(f'{flag} is "{text}". Give a number such as 2, or a range such as 1-4.')
    return range(int(found[1]), int(found[2]) + 1) if found[2] else int(found[1])


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"--level is {level:g}, but it must lie between 0 and 1, such as 0.95.")


def say(kind: str, sentences: Sequence[str]) -> None:
    for sentence in sentences:
        print(f"{kind}: {respelled(sentence)}", file=sys.stderr)


@contextmanager
def working() -> Iterator[Callable[[str, float], None] | None]:
    """Gives a fit's `progress`. Its warnings are shown with the result instead of being raised."""
    from ..fitting import FitWarning

    with progress_bar() as progress, warnings.catch_warnings(action="ignore", category=FitWarning):
        yield progress


@dataclass(frozen=True)
class Delivery:
    """What to make of a fit."""

    level: float
    interval: Any
    save: Path | None
    report: Path | None
    as_json: bool

    def check(self, *inputs: Path | None) -> None:
        """Refuse before the fit what could not be done after it."""
        from ..fitting.options import choice

        check_level(self.level)
        choice(self.interval, "--interval", ["auto", "wald", "profile", "bootstrap"])
        for flag, path in (("--save", self.save), ("--report", self.report)):
            if str(path) == "-":
                raise ValueError(f"{flag} needs the name of a file. To print, use --json.")
            output.check_destination(path, *inputs)
        output.check_distinct(self.save, self.report)

    def deliver(
        self,
        fit: "Fit",
        missing: Sequence[str],
        facts: dict[str, Any] | None = None,
        sections: Sequence[str] = (),
        **forecast: Any,
    ) -> None:
        """Write the files and show the fit, with more `facts` in JSON or `sections` in text."""
        fit = replace(fit, missing_codes=tuple(missing))
        with ExitStack() as jobs:  # a full disk or a closed pipe costs one of them, never all
            try:
                shown = self._ready(fit)
                if self.report is not None:
                    from ..report import write

                    jobs.callback(
                        write,
                        shown,
                        self.report,
                        level=self.level,
                        method=self.interval,
                        **forecast,
                    )
                jobs.callback(self._show, shown, facts or {}, sections)
            finally:
                if self.save is not None:
                    fit.save(self.save)

    def _ready(self, fit: "Fit") -> "Fit":
        """Find the intervals, which the fit then keeps, and respell its sentences."""
        from ..fitting import FitWarning

        with working() as progress, warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", FitWarning)
            fit.table(self.level, self.interval, progress=progress)
        warned = [*fit.warnings, *(str(w.message) for w in raised if w.category is FitWarning)]
        return replace(fit, warnings=[*map(respelled, warned)], notes=[*map(respelled, fit.notes)])

    def _show(self, fit: "Fit", facts: dict[str, Any], sections: Sequence[str]) -> None:
        if self.as_json:
            self.show_json(fit, facts)
        else:
            print(fit.summary(self.level, self.interval), *sections, sep="\n\n")

    def show_json(self, fit: "Fit", facts: dict[str, Any]) -> None:
        say("Note", fit.notes)
        say("Warning", fit.warnings)
        common = "loglik converged n n_params aic bic cov_type warnings notes"
        how, orders = (self.level, self.interval), fit.comparison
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
