"""What the HMM commands share: a file's rows as a series, and tables of results over time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from . import fitting, formulas, options

if TYPE_CHECKING:
    import pandas as pd

    from ..fitting import Fit
    from ..fitting.hmm_result import HMMFit
    from ..models.series import Series
    from .reading import Table, Wanted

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
Renamed = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="The columns in the fit's order, if their names differ here."),
]
Draws = Annotated[
    int,
    Option(metavar="N", min=0, help="Add the estimates' uncertainty to a forecast: try 200 draws."),
]
Future = Annotated[
    str | None,
    Option(metavar="X[,X...]", help="For a forecast: one value, or one for each step."),
]


def read(
    file: Path,
    wanted: list["Wanted"],
    reading: options.Reading,
    roles: dict[str, Any],
    keep: Sequence[str] = (),
    covariates: formulas.Kinds | None = None,
    stream: Any = "never",
) -> tuple["Table", dict[str, Any]]:
    """The table, and the library's options for its `roles`: sequence, time, trials and exposure."""
    from .reading import read_table

    named, steady = row_sizes(roles)
    ids, time = roles["sequence"], roles["time"]
    table = read_table(
        file,
        wanted,
        reading,
        ids=ids,
        time=time,
        numbers=named,
        keep=keep,
        covariates=covariates,
        stream=stream,
    )
    return table, {
        "sequences": table.ids,
        "time": table.times,
        "data": table.data,
        **table.numbers,
        **steady,
    }


def read_as_fitted(
    fit: "HMMFit",
    file: Path,
    column: list[str] | None,
    reading: options.Reading,
    keep: Sequence[str] = (),
    step: str | None = None,
    stream: Any = "never",
    **given: str | None,
) -> tuple["Table", "Series"]:
    """Read a file as the fit's own was read, except in the roles that are `given`."""
    from ..io import AbsentColumnError

    wanted = wanted_by(fit, column)
    saved = {"sequence": fit.sequence_column, "time": fit.time_column, **fit.sizes}
    reused = {r: str(name) for r, name in saved.items() if name is not None and given[r] is None}
    reading = replace(reading, missing=[*fit.missing_codes, *reading.missing])
    stream = "never" if fit.model.designs else stream
    try:
        table, how = read(file, wanted, reading, given | reused, keep, formulas.of_fit(fit), stream)
    except AbsentColumnError as error:
        for role in (role for role, name in reused.items() if name == error.column):
            without = f', or pass --{role} "" for none' * (role not in fit.sizes)
            advice = f"The fit took its {role} from it. Name another with --{role}{without}."
            raise ValueError(f"{error} {advice}") from None
        raise
    y = table.to_fit(fit.model.emission.columns)
    series = fit.model._read(y, fit._as_fitted(y, how | {"step": step}))
    fitting.say("Note", series.notes)
    fitting.say("Warning", series.warnings)
    if given["time"] is None and table.times is None and fit.step not in (None, "row"):
        fitting.say("Note", ["The fit's rows had times. Without --time, these are consecutive."])
    return table, series


def row_sizes(roles: dict[str, Any]) -> tuple[dict[str, str], dict[str, float]]:
    """The trials and exposure that name a column, and those that are one number."""
    given = {role: roles[role] for role in ("trials", "exposure") if roles[role]}
    steady = {role: one[0] for role, text in given.items() if (one := _one_number(text))}
    named = {role: name for role, name in given.items() if role not in steady}
    return named, steady


def wanted_by(fit: "Fit", column: list[str] | None) -> list["Wanted"]:
    """A saved fit's columns, under their own names unless `column` gives others."""
    from .reading import Wanted

    names: list[Any] = column or [None if name is None else str(name) for name in fit.columns]
    if len(names) != len(fit.columns) or (len(names) > 1 and None in names):
        raise ValueError(f"The fit has {len(fit.columns)} column(s). Name each with --column.")
    parts = fit.model.emission.parts()
    labels = [getattr(part, "levels", None) for part in parts for _ in range(part.n_columns)]
    return [Wanted(n, bool(levels), levels) for n, levels in zip(names, labels, strict=True)]


def load(path: Path, *other_kinds: str) -> Any:
    """A hidden Markov model's fit, or one of the `other_kinds`."""
    from ..fitting import load

    fit = load(path)
    if fit.model.kind not in ("hmm", *other_kinds):
        instead = {
            "mixture": "a mixture. Classify with `regimix mixture FILE --model MODEL`",
            "mmpp": "a fit to events, which has no steps to forecast. Try `regimix simulate`",
        }
        raise ValueError(f"{path} holds {instead[fit.model.kind]}.")
    return fit


def future(**given: str | None) -> dict[str, Any]:
    """The library's `future_trials` and `future_exposure`."""
    for name, text in given.items():
        if text is not None and not fitting.numbers(text):
            raise ValueError(f'--future-{name} is "{text}". Give numbers, such as 10 or 10,12,9.')
    return {f"future_{name}": text and fitting.numbers(text) for name, text in given.items()}


def written(table: "pd.DataFrame") -> "pd.DataFrame":
    """A table with its times as text, which CSV and JSON can hold."""
    return table.astype({name: str for name, kind in table.dtypes.items() if _is_time(kind)})


def _is_time(dtype: Any) -> bool:
    return dtype.kind in "Mm" or dtype.name.startswith("period")


def _one_number(text: str) -> list[float] | None:
    return None if "," in text else fitting.numbers(text)
