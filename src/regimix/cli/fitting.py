"""The options that say what to fit, and how."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from . import options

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
Device = Annotated[str, Option(metavar="cpu|cuda", help="Where the passes over the data run.")]
MaxIter = Annotated[int, Option(metavar="N", min=1, help="The most steps in a climb.")]


@dataclass(frozen=True)
class Search:
    """What every fit takes as it is given."""

    cov_type: CovType = None
    max_iter: MaxIter = 200
    seed: options.Seed = 0
    threads: options.Threads = None
    device: Device = "cpu"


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


def known_values(fixed: Sequence[str] | None) -> dict[str, list[float]]:
    known = {}
    for text in fixed or ():
        name, _, values = text.rpartition("=")
        if not (name and (parsed := options.numbers(values))):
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
