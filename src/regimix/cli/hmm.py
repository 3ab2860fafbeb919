"""`regimix hmm`."""

from typing import Annotated, Any

from typer import Option

from . import fitting, options


@options.reads
def hmm(
    file: options.DataFile,
    *,
    column: fitting.Columns = None,
    family: fitting.Families,
    states: Annotated[
        str, Option(metavar="N|N-M", help="The number of states, or a range to compare by BIC.")
    ],
    sequence: Annotated[
        str | None, Option(metavar="NAME", help="The column that tells separate series apart.")
    ] = None,
    initial: Annotated[
        str,
        Option(metavar="LAW", help="The first state's law: stationary, free, or such as 1,0."),
    ] = "stationary",
    tied: fitting.Tied = None,
    fixed: fitting.Fixed = None,
    covariance: fitting.Covariance = None,
    block: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Use the split-data likelihood, in blocks of N rows."),
    ] = None,
    level: fitting.Level = 0.95,
    save: fitting.Save = None,
    as_json: options.Json = False,
    max_iter: fitting.MaxIter = 200,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    reading: options.Reading,
) -> None:
    """Fit a hidden Markov model, with standard errors and intervals.

    States count from 0, in order of the first column's mean. An empty cell is a missing value.

    \b
    Examples:
      regimix hmm earthquakes.csv --column count --family poisson --states 2 --save fit.json
      regimix hmm trials.csv --column rt --family normal --column answer --family categorical \\
          --sequence subject --states 2 --json
    """
    from ..fitting import fit_hmm
    from .reading import Wanted, read_table

    delivery = fitting.Delivery(level, "wald", save, None, as_json)
    delivery.check(file)
    names: list[Any] = column or [None]
    families = fitting.families_for(names, family or ())
    choices: dict[str, Any] = {
        "states": fitting.orders(states, "--states"),
        "initial": fitting.numbers(initial) or initial,
        "fixed": fitting.known_values(fixed),
        "covariance": covariance,
    }
    wanted = [Wanted(n, f == "categorical") for n, f in zip(names, families, strict=True)]
    table = read_table(file, wanted, reading, ids=sequence)
    with fitting.working() as progress:
        fit = fit_hmm(
            table.y,
            fitting.emission(list(table.y), families),
            **choices,
            block=block,
            sequences=table.ids,
            tied=tied,
            max_iter=max_iter,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    delivery.deliver(fit, reading.missing, {"block": fit.block, "states": fit.model.n_states})
