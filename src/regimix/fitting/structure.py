"""What is free in an HMM, and which of its states can be told apart before seeing any data."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..constraints import Constraints
from ..families import Family
from ..models import HMM, chain, points
from ..models.hmm import checked_initial
from ..models.numbering import PREFERRED, STRICT, Numbering
from ..models.points import Layout
from ..parameters import Parameter
from . import naming, options


class Structure(NamedTuple):
    layout: Layout
    constraints: Constraints
    unseen: Flags  # what the likelihood cannot show, whatever the data


def build(
    form: Family,
    n_states: int,
    block: Any,
    single_rows: bool,
    initial: Any,
    start: HMM | None,
    tied: Iterable[Any] | None,
    fixed: Mapping[str, Any] | None,
    covariance: str | None,
) -> Structure:
    """If the likelihood is one of `single_rows`, it shows no moves, and the model is a mixture."""
    parameters = points.parameters(form, n_states)
    layout = Layout(form, n_states, stationary=False, irreducible=True)
    positions = np.arange(len(parameters))
    transitions, tables, initials = layout.split(positions)
    known = naming.fixed_values(parameters, fixed)
    if known.keys() & set(initials) and not (isinstance(initial, str) and initial == "free"):
        raise ValueError('To fix part of the initial distribution, also pass initial="free".')
    repair = layout.repaired if known.keys() & set(tables.flat) else None
    if start is not None:
        known = zeros_of(parameters, start.point) | known
    ties = naming.ties(parameters, tied) + naming.covariance_ties(parameters, covariance)
    if single_rows and not known.keys() & set(transitions.flat):
        ties += naming.ties(parameters, ["transition"])

    if known:
        allowed = Constraints(parameters, known, ties).values[transitions] != 0
        layout.irreducible = bool(chain.recurrent_states(allowed).all())
    initial = chosen_initial(initial, start, layout.irreducible)
    layout.stationary = isinstance(initial, str) and initial == "stationary"
    require_stationary(layout, block)
    if layout.stationary:  # these entries are then only placeholders
        known |= dict.fromkeys(initials.tolist(), 1 / n_states)
    known |= known_initial(layout, initial)

    constraints = Constraints(parameters, known, ties, repair)
    if start is None:
        layout.numbering = numbering_of(layout, constraints)
    return Structure(layout, constraints, single_rows & np.isin(positions, transitions))


def zeros_of(parameters: list[Parameter], start: Floats) -> dict[int, float]:
    zeros = np.flatnonzero(start == 0).tolist()
    return {n: 0.0 for n in zeros if parameters[n].support == "probability"}


def chosen_initial(initial: Any, start: HMM | None, irreducible: bool) -> Any:
    if isinstance(initial, str):
        options.choice(initial, "initial", ["stationary", "free"])
    if initial is not None:
        return initial
    # A stationary law would undo a start's zeros, or be of no use.
    own = start and not (start.starts_stationary or (start.initial.all() and irreducible))
    return "free" if own else "stationary"


def known_initial(layout: Layout, initial: Any) -> dict[int, float]:
    if isinstance(initial, str):
        return {}
    return dict(enumerate(checked_initial(initial, layout.n_states), layout.initials.start))


def require_stationary(layout: Layout, block: Any) -> None:
    if not layout.irreducible and (layout.stationary or block):
        raise ValueError(
            "With these zeros some state can never be returned to (condition C1), so the chain has "
            'no usable stationary distribution. Pass initial="free" or a vector, and no `block`.'
        )


def numbering_of(
    layout: Layout, constraints: Constraints, allowed: Flags | None = None
) -> Numbering:
    """If some moves have no parameters, `allowed` (r, r) marks the others."""
    groups: list[list[int]] = []
    for state in range(layout.n_states):
        for members in groups:
            swap = np.arange(layout.n_states)
            swap[[state, members[0]]] = members[0], state
            alike = allowed is None or np.array_equal(allowed[np.ix_(swap, swap)], allowed)
            if alike and constraints.unchanged_by(layout.relabelling(swap)):
                members.append(state)
                break
        else:
            groups.append([state])
    has_zeros = (constraints.values[constraints.probability] == 0).any()
    has_zeros |= allowed is not None and not allowed.all()
    defining = has_zeros or not np.isnan(layout.locations(constraints.values)).all()
    return Numbering(tuple(groups), 0.0 if len(groups) == 1 else PREFERRED if defining else STRICT)
