"""What is free in an HMM, and which of its states can be told apart before seeing any data."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..arrays import Floats, Integers
from ..estimation.constraints import Constraints
from ..families import Family
from ..models import HMM, chain, points
from ..models.hmm import checked_initial
from ..models.points import Layout
from . import options


def build(
    form: Family,
    n_states: int,
    block: int | None,
    initial: Any,
    start: HMM | None,
    tied: Iterable[Any] | None,
    fixed: Mapping[str, Any] | None,
    covariance: str,
) -> tuple[Layout, Constraints]:
    options.require_tractable(form, n_states)
    parameters = points.parameters(form, n_states)
    layout = Layout(form, n_states, stationary=False, irreducible=True)
    positions = np.arange(len(parameters))
    transitions, _, initials = layout.split(positions)
    known = options.fixed_values(parameters, fixed)
    if isinstance(initial, str):
        options.choice(initial, "initial", ["stationary", "free"])
    if known.keys() & set(initials) and not (isinstance(initial, str) and initial == "free"):
        raise ValueError('To fix part of the initial distribution, also pass initial="free".')
    if start is not None:
        zeros = positions[layout.point(start) == 0].tolist()
        known = {n: 0.0 for n in zeros if parameters[n].support == "probability"} | known
    ties = options.ties(parameters, tied) + options.covariance_ties(parameters, covariance)

    if block == 1 and not known.keys() & set(transitions.flat):  # single rows show no moves
        ties += options.ties(parameters, ["transition"])

    allowed = Constraints(parameters, known, ties).values[transitions] != 0
    layout.irreducible = bool(chain.recurrent_states(allowed).all())
    if initial is None:  # a chain that cannot return has no use for its stationary law
        inherited = start is not None and not start.starts_stationary and not layout.irreducible
        initial = "free" if inherited else "stationary"
    layout.stationary = isinstance(initial, str) and initial == "stationary"
    if not layout.irreducible and (layout.stationary or block):
        raise ValueError(
            "With these zeros some state can never be returned to, so the chain has no usable "
            'stationary distribution. Pass initial="free" or a vector, and no `block`.'
        )
    if layout.stationary:  # these entries are then only placeholders
        known |= dict.fromkeys(initials.tolist(), 1 / n_states)
    elif not isinstance(initial, str):
        known |= dict(zip(initials.tolist(), checked_initial(initial, n_states), strict=True))

    constraints = Constraints(parameters, known, ties)
    if start is not None:
        layout.numbering = "own"
    elif len(_interchangeable(layout, constraints)) > 1:
        layout.numbering = "own" if _pinned(layout, constraints) else "by mean"
    return layout, constraints


def ordering(layout: Layout, constraints: Constraints, point: Floats) -> Integers:
    """The permutation of a point that orders its states by mean, as far as constraints allow."""
    order, location = np.arange(layout.n_states), layout.locations(point)
    for states in _interchangeable(layout, constraints):
        order[states] = sorted(states, key=location.__getitem__)
    return layout.relabelling(order)


def _interchangeable(layout: Layout, constraints: Constraints) -> list[list[int]]:
    """Sets of states that can swap their numbers without changing any constraint."""
    sets: list[list[int]] = []
    for state in range(layout.n_states):
        for members in sets:
            swap = np.arange(layout.n_states)
            swap[[state, members[0]]] = members[0], state
            if constraints.unchanged_by(layout.relabelling(swap)):
                members.append(state)
                break
        else:
            sets.append([state])
    return sets


def _pinned(layout: Layout, constraints: Constraints) -> bool:
    """Whether a zero move or a known mean defines some state, whatever its rank by mean."""
    transition, table, _ = layout.split(constraints.values)
    return bool((transition == 0).any() or not np.isnan(layout.family.location(table)).all())
