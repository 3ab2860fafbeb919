"""`regimix mmpp`."""

from typing import Annotated, Any

from typer import Option

from . import events, fitting, options, series
from .analysis import Analysis
from .delivery import Delivery
from .progress import working


def mmpp(
    file: options.DataFile,
    *,
    time: Annotated[
        str | None,
        Option(
            "--time",
            "--column",
            metavar="NAME",
            help="The column of event times: numbers or timestamps. Not needed if there is one.",
        ),
    ] = None,
    states: fitting.States,
    sequence: series.SequenceIds = None,
    unit: Annotated[
        str | None,
        Option(
            "--unit",
            metavar="UNIT",
            help="What the rates are per: second, minute, hour, day, week or year. For timestamps, "
            "by default one that suits the mean gap.",
        ),
    ] = None,
    ties: Annotated[
        str,
        Option(
            metavar="HOW",
            help="Equal times: keep them as gaps of 0, or spread all times as rounded ones. auto "
            "spreads if many are equal.",
        ),
    ] = "auto",
    analysis: Analysis,
    delivery: Delivery,
    initial: Annotated[
        str,
        Option(
            metavar="LAW",
            help="The state's law at the first event: stationary, at_events, free, or such as 1,0.",
        ),
    ] = "stationary",
    fixed: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A known value, such as 'rate[0]=0'. Repeatable."),
    ] = None,
    block: Annotated[
        int | None, Option(metavar="N", help="Use the split-data likelihood, in blocks of N gaps.")
    ] = None,
    search: fitting.Search,
    reading: options.Reading,
) -> None:
    """Fit a Markov-modulated Poisson process to event times.

    Each row is an event. Events come at a rate that follows a hidden state; states count from 0,
    in order of their rates. generator[i,j] is the rate of switches from state i to j.

    \b
    Examples:
      regimix mmpp explosions.csv --time date --states 2 --unit year --save fit.json
      regimix mmpp alarms.csv --time when --sequence machine --states 1-3 --report alarms.html
    """
    from ..fitting.mmpp import fit_mmpp

    delivery.check(file)
    choices: dict[str, Any] = vars(search) | {
        "states": fitting.orders(states, "--states"),
        "block": block,
        "initial": options.numbers(initial) or initial,
        "unit": unit,
        "ties": ties,
        "fixed": fitting.known_values(fixed),
    }
    rows = events.read(file, reading, time, sequence)
    with working() as progress:
        fit = fit_mmpp(rows.times, sequences=rows.ids, **choices, progress=progress)

    parts = dict(analysis.parts(fit, delivery.as_json, search.seed, search.threads))
    facts = {"block": fit.block, "states": fit.model.n_states, "unit": fit.model.unit}
    delivery.deliver(fit, reading, facts, parts)
