"""`regimix hmm`."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Option

from . import analysis, cluster, fitting, formulas, options, series


@options.reads
@cluster.connects
def hmm(
    file: options.DataFile,
    *,
    column: fitting.Columns = None,
    family: fitting.Families,
    states: fitting.States,
    time: options.Time = None,
    step: series.Step = None,
    sequence: series.SequenceIds = None,
    trials: options.Trials = None,
    exposure: options.Exposure = None,
    formula: formulas.Formulas = None,
    regimes: Annotated[bool, Option("--regimes", help="List the decoded stays.")] = False,
    check: Annotated[bool, Option("--check", help="Check the residuals, in words.")] = False,
    forecast: Annotated[
        int | None, Option(metavar="STEPS", min=1, help="Forecast this many steps.")
    ] = None,
    draws: series.Draws = 0,
    future_trials: series.Future = None,
    future_exposure: series.Future = None,
    future_data: formulas.FutureData = None,
    save: fitting.Save = None,
    report: fitting.Report = None,
    as_json: options.Json = False,
    level: fitting.Level = 0.95,
    interval: fitting.Interval = "auto",
    cov_type: fitting.CovType = None,
    initial: Annotated[
        str,
        Option(metavar="LAW", help="The first state's law: stationary, free, or such as 1,0."),
    ] = "stationary",
    tied: fitting.Tied = None,
    fixed: fitting.Fixed = None,
    covariance: fitting.Covariance = None,
    block: Annotated[
        str | None,
        Option(metavar="N|auto", help="Use the split-data likelihood, in blocks of N rows."),
    ] = None,
    max_iter: fitting.MaxIter = 200,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    device: fitting.Device = "cpu",
    reading: options.Reading,
) -> None:
    """Fit a hidden Markov model, with standard errors and intervals.

    States count from 0, in order of the first column's mean. An empty cell is a missing value.
    With --time, rows are put in order, and a skipped period is a missing value too.

    \b
    Examples:
      regimix hmm earthquakes.csv --column count --family poisson --states 2 --save fit.json
      regimix hmm visits.csv --time date --family poisson --states 1-4 \\
          --regimes --check --forecast 30 --report visits.html
      regimix hmm trials.csv --column rt --family normal --column answer --family categorical \\
          --sequence subject --states 2 --json
      regimix hmm rates.csv --column rate --family normal --states 2 \\
          --formula 'transition ~ growth' --formula 'mean ~ lag(rate)'
    """
    from ..fitting import fit_hmm
    from .reading import Wanted

    delivery = fitting.Delivery(level, interval, save, report, as_json)
    delivery.check(file, future_data)
    names: list[Any] = column or [None]
    families = fitting.families_for(names, family or ())
    future = series.future(trials=future_trials, exposure=future_exposure)
    if not forecast and (draws or future_data or any(future.values())):
        raise ValueError("--draws and the --future options are for a forecast. Add --forecast 30.")
    texts, covariates = formulas.given(formula)
    choices: dict[str, Any] = {
        "formulas": texts,
        "states": fitting.orders(states, "--states"),
        "block": int(block) if block and block.isdecimal() else block,
        "initial": fitting.numbers(initial) or initial,
        "fixed": fitting.known_values(fixed),
        "tied": tied,
        "covariance": covariance,
        "cov_type": cov_type,
        "step": step,
        "max_iter": max_iter,
        "seed": seed,
        "threads": threads,
        "device": device,
    }
    wanted = [Wanted(n, f == "categorical") for n, f in zip(names, families, strict=True)]
    roles = {"sequence": sequence, "time": time, "trials": trials, "exposure": exposure}
    stream = "never" if texts or report or regimes or check else "large"
    table, how = series.read(file, wanted, reading, roles, (), covariates, stream)
    emission = fitting.emission(list(table.y), families)
    with fitting.working() as progress:
        fit = fit_hmm(table.to_fit(), emission, **how, **choices, progress=progress)
    fit = replace(fit, sizes=fit.sizes | {role: roles[role] for role in table.numbers})

    parts = {}
    try:
        if regimes:
            parts["regimes"] = analysis.regimes(fit, as_json, threads)
        if check:
            parts["check"] = analysis.check(fit, seed, threads)
        if forecast:
            future["future_data"] = formulas.read_future(future_data, fit, reading)
            asked = {"draws": draws, "seed": seed, "threads": threads, **future}
            parts["forecast"] = analysis.forecast(fit, as_json, forecast, level, **asked)
    finally:  # a forecast that is refused does not cost the fit
        facts = {"block": fit.block, "states": fit.model.n_states, "step": fit.step}
        facts |= {name: data for name, (data, _) in parts.items()}
        sections = [text for _, text in parts.values()]
        delivery.deliver(fit, reading.missing, facts, sections, steps=forecast, **future)
