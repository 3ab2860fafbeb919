"""`regimix hmm`."""

from typing import Annotated, Any

from typer import Option

from . import cluster, fitting, formulas, options
from .analysis import Analysis, forecast_part
from .delivery import Delivery
from .future import Future
from .progress import working
from .series import Roles


def hmm(
    file: options.DataFile,
    *,
    column: fitting.Columns = None,
    family: fitting.Families,
    states: fitting.States,
    roles: Roles,
    formula: formulas.Formulas = None,
    analysis: Analysis,
    forecast: Annotated[
        int | None, Option(metavar="STEPS", min=1, help="Forecast this many steps.")
    ] = None,
    future: Future,
    delivery: Delivery,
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
    search: fitting.Search,
    scheduler: cluster.Scheduler = None,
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
    from .table import Wanted

    delivery.check(file, future.future_data)
    names: list[Any] = column or [None]
    families = fitting.families_for(names, family or ())
    ahead = future.sizes()
    if not forecast and future != Future():
        raise ValueError("--draws and the --future options are for a forecast. Add --forecast 30.")
    texts, covariates = formulas.given(formula)
    choices: dict[str, Any] = vars(search) | {
        "formulas": texts,
        "states": fitting.orders(states, "--states"),
        "block": int(block) if block and block.isdecimal() else block,
        "initial": options.numbers(initial) or initial,
        "fixed": fitting.known_values(fixed),
        "tied": tied,
        "covariance": covariance,
    }
    wanted = [Wanted(n, f == "categorical") for n, f in zip(names, families, strict=True)]
    stream = "never" if texts or delivery.report or analysis != Analysis() else "large"
    table, how = roles.read(file, wanted, reading, covariates=covariates, stream=stream)
    emission = fitting.emission(list(table.y), families)
    with working() as progress:
        fit = fit_hmm(table.to_fit(), emission, **how, **choices, progress=progress)
    fit = table.naming_sizes(fit)

    parts: dict[str, Any] = {}
    try:
        parts.update(analysis.parts(fit, delivery.as_json, search.seed, search.threads))
        if forecast:
            ahead |= future.covariates(fit, reading)
            asked = {"draws": future.draws, "seed": search.seed, "threads": search.threads}
            laws = fit.forecast(forecast, level=delivery.level, **asked, **ahead)
            parts["forecast"] = forecast_part(laws, delivery.level, delivery.as_json)
    finally:  # a forecast that is refused does not cost the fit
        facts = {"block": fit.block, "states": fit.model.n_states, "step": fit.step}
        delivery.deliver(fit, reading, facts, parts, steps=forecast, **ahead)
