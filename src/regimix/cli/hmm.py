"""`regimix hmm`."""

import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import options, output
from .progress import progress_bar

if TYPE_CHECKING:
    from ..fitting import Fit


def hmm(
    file: options.DataFile,
    *,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="A column to fit; repeat for more. Not needed if there is one."
        ),
    ] = None,
    family: Annotated[
        list[str],
        Option(
            metavar="NAME",
            help="poisson, exponential, normal, categorical, or mvnormal for correlated columns. "
            "Give one for all columns, or one for each.",
        ),
    ],
    states: Annotated[int, Option(metavar="N", min=1, help="The number of hidden states.")],
    sequence: Annotated[
        str | None, Option(metavar="NAME", help="The column that tells separate series apart.")
    ] = None,
    initial: Annotated[
        str,
        Option(metavar="LAW", help="The first state's law: stationary, free, or such as 1,0."),
    ] = "stationary",
    tied: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="A parameter that all states share, such as sd. Repeatable."),
    ] = None,
    fixed: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A known value, such as 'sd[0]=1'. Repeatable."),
    ] = None,
    covariance: Annotated[
        str | None,
        Option(
            metavar="FORM", help="For mvnormal: full (the default), diagonal, spherical or shared."
        ),
    ] = None,
    block: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Use the split-data likelihood, in blocks of N rows."),
    ] = None,
    level: Annotated[float, Option(metavar="P", help="The intervals' confidence level.")] = 0.95,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Save the fit as JSON, to decode or simulate.")
    ] = None,
    as_json: options.Json = False,
    missing: options.Missing = None,
    decimal: options.Decimal = None,
    max_iter: Annotated[int, Option(metavar="N", min=1, help="The most steps in a climb.")] = 200,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Fit a hidden Markov model, with standard errors and intervals.

    States count from 0, in order of the first column's mean. An empty cell is a missing value.

    \b
    Examples:
      regimix hmm earthquakes.csv --column count --family poisson --states 2 --save fit.json
      regimix hmm trials.csv --column rt --family normal --column answer --family categorical \\
          --sequence subject --states 2 --json
    """
    from ..families import Family
    from ..fitting import FitWarning, fit_hmm
    from .reading import Wanted, read_table

    if not 0 < level < 1:
        raise ValueError(f"--level is {level:g}, but it must lie between 0 and 1, such as 0.95.")
    if str(save) == "-":
        raise ValueError("--save needs the name of a file. To print the result, use --json.")
    output.check_destination(save, file)
    names: list[Any] = column or [None]
    families = [Family.named(name.lower()).name for name in family]
    if len(families) not in (1, len(names)):
        raise ValueError(
            f"There are {len(families)} families for {len(names)} column(s). "
            "Give one --family for all columns, or one for each --column."
        )
    families *= len(names) // len(families)
    law: Any = _numbers(initial) or initial
    known = dict(map(_assignment, fixed or ()))

    wanted = [Wanted(n, f == "categorical") for n, f in zip(names, families, strict=True)]
    table = read_table(file, wanted, sequence, missing, decimal)
    with progress_bar() as progress, warnings.catch_warnings(action="ignore", category=FitWarning):
        fit = fit_hmm(
            table.y,
            _emission(list(table.y), families),
            states,
            block=block,
            initial=law,
            sequences=table.sequences,
            tied=tied,
            fixed=known,
            covariance=covariance,  # type: ignore[arg-type]
            max_iter=max_iter,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    try:
        if save is not None:
            replace(fit, missing_codes=tuple(missing or ())).save(save)
    finally:  # a full disk or a closed pipe costs one of the two, never both
        _show(fit, level, as_json)


def _emission(columns: list[str], families: list[str]) -> Any:
    """The `family` of `fit_hmm`. All the mvnormal columns form one group."""
    joint = tuple(c for c, family in zip(columns, families, strict=True) if family == "mvnormal")
    parts = {joint if c in joint else c: f for c, f in zip(columns, families, strict=True)}
    return parts if len(parts) > 1 else families[0]


def _numbers(text: str) -> list[float] | None:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        return None


def _assignment(text: str) -> tuple[str, list[float]]:
    name, _, values = text.rpartition("=")
    if name and (numbers := _numbers(values)):
        return name.strip(), numbers
    raise ValueError(f"--fixed is \"{text}\". Give a name and a number, such as 'sd[0]=1.5'.")


def _show(fit: "Fit", level: float, as_json: bool) -> None:
    if not as_json:
        print(fit.summary(level))
        return
    for sentence in fit.warnings:
        print(f"Warning: {sentence}", file=sys.stderr)
    facts = ("loglik", "converged", "n", "n_params", "aic", "bic", "block", "warnings")
    output.print_json(
        {name: getattr(fit, name) for name in facts}
        | {
            "states": fit.model.n_states,
            "level": level,
            "params": fit.table(level).to_dict("index"),
        }
    )
