"""`fit_mmpp`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ...constraints import Constraints
from ...engines import Threads
from ...estimation.newton import Summit
from ...estimation.stages import Progress, Stages
from ...models.mmpp import MMPP
from ...models.mmpp.events import Events, checked_unit
from ...models.mmpp.likelihood import Likelihood
from ...models.passes import Passes
from ...parameters import whole_number
from .. import options, selection
from ..conclusion import conclude
from ..hmm_conclusion import Request
from ..result import announced
from . import structure
from .result import MMPPFit


def fit_mmpp(
    times: Any,
    states: int | Iterable[int] | None = None,
    *,
    block: int | None = None,
    initial: ArrayLike | Literal["stationary", "at_events", "free"] | None = None,
    sequences: Any = None,
    unit: str | None = None,
    ties: Literal["auto", "keep", "spread"] = "auto",
    start: MMPP | None = None,
    tied: Iterable[Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    cov_type: Literal["observed", "expected", "sandwich"] | None = None,
    max_iter: int = 200,
    seed: int | np.random.Generator | None = 0,
    threads: int | None = None,
    device: Literal["cpu"] = "cpu",
    progress: Progress | None = None,
) -> MMPPFit:
    """Fit a Markov-modulated Poisson process by maximum likelihood, with standard errors.

    Args:
        times: Each event's time, as a number, a date or a duration. The clock runs from the first
            event to the last, so the observations are the gaps between them.
        states: The number of hidden states. They come back in order of their rates. Several
            numbers, such as range(1, 5), are compared, and BIC chooses.
        block: Maximise the split-data likelihood, with blocks of this many gaps.
        initial: The law of the state at a sequence's first event: "stationary" (each state's share
            of the time; the default), "at_events" (its share of the events), "free", or a vector.
        sequences: Each event's sequence id.
        unit: What the rates are per: "second", "minute", "hour", "day", "week" or "year". For
            timestamps, by default the longest of the first four that the mean gap fills.
        ties: Equal times are gaps of 0 with "keep". With "spread", all times count as rounded to
            the least gap, and are placed at random within it. "auto" spreads if many are equal.
        start: A model to climb from, in place of the search. It supplies `states`, `initial` and
            `unit`, its states keep their order, and its exact zeros stay 0.
        tied: Lists of parameters with one value, such as [["generator[0,1]", "generator[1,0]"]].
        fixed: Known values, such as {"rate[0]": 0} or {"generator[0,2]": 0}.
        cov_type: "observed" (the default) or "expected" information, or a "sandwich" that holds
            when the model is wrong. A split fit always has the sandwich.
        max_iter: The most steps that one climb may take, by EM and again by Newton's method.
        seed: Seeds the search. It is fixed by default, so a call repeats.
        threads: By default, every core. The result does not depend on it.
        device: Where the passes run.
        progress: Called now and then with the current task and the share of the work done.
    """
    options.choice(device, "device", ["cpu"])
    if block is not None and whole_number(block, "block") == 1:
        raise ValueError("Blocks of one gap cannot show the switches. Use block=2 or more.")
    if block is not None and cov_type == "expected":
        raise ValueError("A split fit to events has only the sandwich. Leave out `cov_type`.")
    request = Request.of(
        block, cov_type, whole_number(max_iter, "max_iter"), seed, Threads(threads)
    )
    states = structure.count_states(states, start)
    orders = selection.orders(states, "states")
    if orders and block is not None:
        raise ValueError("To compare numbers of states by BIC, leave out `block`.")
    most = max(orders) if orders else whole_number(states, "states")
    if start and start.unit and unit not in (None, start.unit):
        raise ValueError(f"The rates of `start` are per {start.unit}. Leave out `unit`.")
    if start and not unit:
        events = start._events(times, {"sequences": sequences, "ties": ties})
    else:
        events = Events.of(times, sequences, checked_unit(unit), ties)
    structure.require_fittable(events, most)

    def solve(n_states: int, enlarged: Any, report: Progress) -> tuple[MMPPFit, Any, Any]:
        layout, constraints = structure.build(n_states, block, initial, start, tied, fixed)
        likelihood = Likelihood(layout, Passes(events, block, request.engine, True))
        stages = Stages(likelihood, constraints, request.rng, request.max_steps, report)
        likelihood.require_possible(constraints.project(likelihood.plain_point()[None])[0])
        nested = enlarged(n_states) if enlarged else None
        summit = stages.from_start(start.point) if start else stages.from_anywhere(nested)
        top = summit.evaluation.permuted(layout.ordering(summit.evaluation.point))
        summit = replace(summit, evaluation=top)
        fit = _concluded(request, likelihood, constraints, summit, events, ties)
        classify = partial(likelihood.best_path_loglik, top.point)
        return fit, classify, partial(layout.enlarged, top.point)

    return announced(selection.best_of(orders, most, "states", progress, solve))


def _concluded(
    request: Request,
    likelihood: Likelihood,
    constraints: Constraints,
    summit: Summit,
    events: Events,
    ties: str,
) -> MMPPFit:
    layout, block = likelihood.layout, request.block
    fields = conclude(
        likelihood.split(block),  # afresh, so that the fit holds no tiles
        constraints,
        summit,
        partial(MMPP.at, layout, unit=events.unit),
        request.cov_type or ("observed" if block is None else "sandwich"),
        request.rng,
        request.engine,
    )
    if summit.stop == "collapsed":
        fields["warnings"] = [
            "The fit did not converge, so it has no standard errors: a state collapsed onto the "
            'equal times, where the likelihood is unbounded. Use ties="spread", or fewer states.'
        ]
    if layout.is_out_of_order(fields["model"].point):
        fields["warnings"].append(
            "The states are not in order of their rates, because `fixed`, `tied` or `initial` fit "
            "far better this way. Check that they refer to the states you meant."
        )
    fields["warnings"] = [*events.warnings, *fields["warnings"]]
    return MMPPFit(
        **fields,
        n=events.n_observed,
        notes=events.notes,
        columns=(events.time_column,),
        is_likelihood=block is None,
        data=events,
        block=block,
        sequence_column=events.sequence_column,
        ties=ties,
    )
