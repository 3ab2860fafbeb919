"""A fit's coefficients: centred for the climb, and then reported with notes and doubts."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..arrays import Flags
from ..constraints import Constraints
from ..covariates.centring import Centring
from ..covariates.coefficients import predictors, unbounded
from ..estimation.newton import Summit
from ..families import parts
from ..models.base import Model
from ..parameters import Parameter
from .plan import TRANSITION

AnyLayout = TypeVar("AnyLayout", bound=Any)


def centre(layout: Any, constraints: Constraints) -> None:
    """Centre each formula of a layout for which the constraints then mean the same.

    They do not if, say, an intercept is fixed: that is a value at 0, and not at the mean.
    """
    parameters = constraints.parameters
    if not (texts := {first.design.formula for first, _ in predictors(parameters)}):
        return
    point = np.random.default_rng(0).standard_normal(len(parameters))[constraints.leader]
    point = np.where(constraints.fixed, constraints.values, point)

    def keeps_constraints(text: str) -> bool:
        moved = Centring(parameters, frozenset([text])).done(point)
        return np.array_equal(moved, np.where(constraints.fixed, point, moved[constraints.leader]))

    layout.centring = Centring(parameters, frozenset(filter(keeps_constraints, texts)))
    _follow_centring(layout)


def uncentred(layout: AnyLayout) -> AnyLayout:
    """The layout of the reported points."""
    if layout.centring.formulas:
        _follow_centring(layout := replace(layout, centring=Centring()))
    return layout


def loose_coefficients(layout: Any, summit: Summit) -> tuple[Flags, list[str]]:
    """Those that the data does not hold in place, and a warning of them."""
    parameters: list[Parameter] = layout.centring.parameters
    if not parameters or summit.stop != "maximum":
        return False, []
    top = summit.evaluation
    loose = unbounded(parameters, layout.centring.origin, top.complete, top.weight)
    moves = any(parameters[n].kind == TRANSITION for n in np.flatnonzero(loose))
    return loose, [
        "Some coefficients have no finite estimate, so their sizes mean nothing: for some or all "
        "values of a covariate, an outcome never happens or a state never occurs. Use fewer terms."
        + ' Rule out a move that never happens, as in fixed={"transition[0,1]": 0}.'
        * moves
    ] * bool(loose.any())


def notes_on(model: Model) -> list[str]:
    """Notes that give the formulas with their links, and say what their terms cannot give."""
    firsts = {first.kind: first for first, _ in predictors(model.parameters())}
    sides = {
        kind: kind if f.link == "identity" else f"{f.link}({kind})" for kind, f in firsts.items()
    }
    if TRANSITION in sides:
        sides[TRANSITION] = "log(transition[i,j] / transition[i,i])"
    listed = "; ".join(
        f"{sides[kind]} ~ {f.design.formula.strip(' ~')}" for kind, f in firsts.items()
    )
    moves = (
        " A row's covariates drive the move out of it. The matrix, dwell times and stationary "
        "shares are those where every term is at its mean."
    ) * (TRANSITION in sides)
    remote = dict.fromkeys(term for first in firsts.values() for term in first.design.remote)
    return [f"Formulas: {listed}.{moves}"] * bool(firsts) + [
        f"{term} lies millions of standard deviations from 0, so only the parameters themselves "
        "have standard errors. Subtract a typical value from it."
        for term in remote
    ]


def _follow_centring(layout: Any) -> None:
    formulas = layout.centring.formulas
    layout.family = parts.centred(layout.family, formulas)
    if moves := getattr(layout, "moves", None):
        layout.moves = replace(moves, centred=moves.design.formula in formulas)
