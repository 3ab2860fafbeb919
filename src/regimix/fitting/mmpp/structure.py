"""What is free in a Markov-modulated Poisson process, and which data can show it."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...constraints import Constraints
from ...models import chain
from ...models.hmm import checked_initial
from ...models.mmpp import MMPP
from ...models.mmpp.events import Events
from ...models.mmpp.layout import LAWS, Layout
from .. import naming, options
from ..structure import numbering_of

_MOST_STATES = 10  # the information matrix costs as their fifth power
_LEAST_MEAN_GAP, _MOST_MEAN_GAP = 1e-17, 1e17  # rates must stay clear of their bound's margin


def build(
    n_states: int,
    block: int | None,
    initial: Any,
    start: MMPP | None,
    tied: Iterable[Any] | None,
    fixed: Mapping[str, Any] | None,
) -> tuple[Layout, Constraints]:
    layout = Layout(n_states, None, irreducible=True)
    parameters = layout.parameters()
    initials = range(layout.n_rates, len(parameters))
    known, ties = naming.fixed_values(parameters, fixed), naming.ties(parameters, tied)
    if any(len(tie) < 2 for tie in ties) and n_states > 1:
        raise ValueError('List what to tie, as in tied=[["generator[0,1]", "generator[1,0]"]].')
    if isinstance(initial, str):
        options.choice(initial, "initial", [*LAWS, "free"])
    if known.keys() & initials and not (isinstance(initial, str) and initial == "free"):
        raise ValueError('To fix part of the initial distribution, also pass initial="free".')
    if start is not None:
        known = dict.fromkeys(np.flatnonzero(start.point == 0).tolist(), 0.0) | known
        initial = (start.layout.law or "free") if initial is None else initial
    initial = "stationary" if initial is None else initial
    if not isinstance(initial, str):
        known |= dict(zip(initials, checked_initial(initial, n_states), strict=True))
    elif initial in LAWS:  # these entries are then only placeholders
        layout.law, known = initial, known | dict.fromkeys(initials, 1 / n_states)

    constraints = Constraints(parameters, known, ties)
    switches, rate, _ = layout.split(constraints.values != 0)
    layout.irreducible = bool(chain.recurrent_states(switches).all())
    if not rate.any():
        raise ValueError("Every rate is fixed at 0, so there would be no events. Free one.")
    if not layout.irreducible and (layout.law or block):
        raise ValueError(
            "With these zeros some state can never be returned to, so the chain has no usable "
            'stationary distribution. Pass initial="free" or a vector, and no `block`.'
        )
    if start is None:
        layout.numbering = numbering_of(layout, constraints)  # type: ignore[arg-type]
    return layout, constraints


def count_states(states: Any, start: Any) -> Any:
    """The number of states, or the numbers to compare."""
    if start is None:
        return states
    if not isinstance(start, MMPP):
        raise ValueError(f"start must be an MMPP, such as `fit.model`, not {type(start)}.")
    if states is not None and not np.array_equal(states, start.n_states):
        raise ValueError(f"`start` has {start.n_states} states. Leave out `states`.")
    return start.n_states


def require_fittable(events: Events, n_states: int) -> None:
    if n_states > _MOST_STATES:
        raise ValueError(f"{n_states:,} states are past the limit of {_MOST_STATES}. Use fewer.")
    if events.n_observed < n_states:
        raise ValueError(
            f"The data has {events.n_observed} gap(s) between events, which cannot show "
            f"{n_states} state(s). Use more events, or fewer states."
        )
    mean = np.nanmean(events.gaps)
    if not mean:
        raise ValueError("All events are at the same time. Check that this is the right column.")
    if not _LEAST_MEAN_GAP < mean < _MOST_MEAN_GAP:
        raise ValueError(f"The mean gap is {mean:.3g}. Give the times in a unit nearer to that.")
