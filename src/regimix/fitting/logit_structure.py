"""`structure.build`, for moves that depend on covariates."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..arrays import Flags
from ..constraints import Constraints
from ..covariates import Design
from ..families import Family
from ..models import HMM, chain
from ..models.logits import LogitHMM, LogitLayout, Moves
from . import naming, structure


def build(
    form: Family,
    design: Design,
    n_states: int,
    initial: Any,
    start: HMM | None,
    tied: Iterable[Any] | None,
    fixed: Mapping[str, Any] | None,
    covariance: str | None,
) -> structure.Structure:
    allowed, fixed = _allowed_moves(n_states, start, fixed)
    irreducible = bool(chain.recurrent_states(allowed).all())
    initial = structure.chosen_initial(initial, start, irreducible)
    stationary = isinstance(initial, str) and initial == "stationary"
    layout = LogitLayout(form, n_states, stationary, irreducible, moves=Moves(design, allowed))
    structure.require_stationary(layout, None)
    parameters = layout.parameters()
    known = naming.fixed_values(parameters, fixed)
    repair = layout.repaired if known.keys() & set(range(len(parameters))[layout.tables]) else None
    if start is not None:
        known = structure.zeros_of(parameters, start_point(layout, start)) | known
    known |= structure.known_initial(layout, initial)
    ties = naming.ties(parameters, tied) + naming.covariance_ties(parameters, covariance)
    constraints = Constraints(parameters, known, ties, repair)
    if start is None:
        layout.numbering = structure.numbering_of(layout, constraints, allowed)
    return structure.Structure(layout, constraints, np.zeros(len(parameters), dtype=bool))


def start_point(layout: LogitLayout, start: HMM) -> Any:
    """A start with one matrix for all rows has slopes of 0."""
    if not isinstance(start, LogitHMM):
        return layout.from_constant(start.point)
    coefficients = start.moves.squared(start.coefficients)[layout.moves.pairs]
    return layout.join(coefficients, start.emission.table, start.initial)


def _allowed_moves(n_states: int, start: HMM | None, fixed: Any) -> tuple[Flags, Any]:
    """Which moves are not ruled out, and the rest of `fixed`."""
    allowed = np.ones((n_states, n_states), dtype=bool) if start is None else start.transition > 0
    rest = dict(fixed) if isinstance(fixed, Mapping) else fixed
    for i, j in np.ndindex(allowed.shape) if isinstance(rest, dict) else ():
        for name in rest.keys() & {f"transition[{i},{j}]", f"transition[{i}, {j}]"}:
            if i == j or not np.array_equal(rest.pop(name), 0):
                raise ValueError(
                    f"{name} varies with the covariates. Only a move to another state can be "
                    "fixed, at 0. Or fix a coefficient, such as transition[0,1,Intercept]."
                )
            allowed[i, j] = False
    np.fill_diagonal(allowed, True)  # staying is the logits' reference
    if allowed.sum() == n_states:
        raise ValueError('Every move is ruled out, so leave "transition" out of `formulas`.')
    return allowed, rest
