"""`regimix mmpp`."""

from typing import Annotated, Any

from typer import Option

from . import analysis, events, fitting, options, series


@options.reads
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
    regimes: Annotated[bool, Option("--regimes", help="List the decoded stays.")] = False,
    check: Annotated[bool, Option("--check", help="Check the residuals, in words.")] = False,
    save: fitting.Save = None,
    report: fitting.Report = None,
    as_json: options.Json = False,
    level: fitting.Level = 0.95,
    interval: fitting.Interval = "auto",
    cov_type: fitting.CovType = None,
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
    max_iter: fitting.MaxIter = 200,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: fitting.Device = "cpu",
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

    delivery = fitting.Delivery(level, interval, save, report, as_json)
    delivery.check(file)
    choices: dict[str, Any] = {
        "states": fitting.orders(states, "--states"),
        "block": block,
        "initial": fitting.numbers(initial) or initial,
        "unit": unit,
        "ties": ties,
        "fixed": fitting.known_values(fixed),
        "cov_type": cov_type,
        "max_iter": max_iter,
        "seed": seed,
        "threads": threads,
        "device": device,
    }
    rows = events.read(file, reading, time, sequence)
    with fitting.working() as progress:
        fit = fit_mmpp(rows.times, sequences=rows.ids, **choices, progress=progress)

    parts = {}
    if regimes:
        parts["regimes"] = analysis.regimes(fit, as_json, threads)
    if check:
        parts["check"] = analysis.check(fit, seed, threads)
    facts = {"block": fit.block, "states": fit.model.n_states, "unit": fit.model.unit}
    facts |= {name: data for name, (data, _) in parts.items()}
    delivery.deliver(fit, reading.missing, facts, [text for _, text in parts.values()])
