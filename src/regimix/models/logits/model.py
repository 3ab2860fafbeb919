"""An HMM whose moves depend on covariates, as a value."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Floats
from ...covariates import Design
from ...families import Family, family_from
from ...parameters import Parameter, checked
from .. import chain
from ..hidden_chain import Drivers
from ..hmm import HMM
from ..points import Layout
from ..sweep import Batch
from .layout import LogitLayout
from .moves import Moves
from .steps import LogitBatch


class LogitHMM(HMM):
    """`transition`, and a stationary `initial`, are those where every term is at its mean.

    A sequence that starts stationary does so in the stationary law of its own first matrix.
    """

    moves: Moves
    coefficients: Floats  # (moves, terms)

    def __init__(
        self, emission: Family, moves: Moves, coefficients: ArrayLike, initial: ArrayLike | str
    ) -> None:
        coefficients = checked(coefficients, "transition", "real", 2)
        if coefficients.shape != moves.shape or not moves.allowed.diagonal().all():
            raise ValueError(f"The moves must have coefficients of the shape {moves.shape}.")
        coefficients.flags.writeable = False
        super().__init__(emission, moves.lifted(moves.typical(coefficients)), initial)
        vars(self).update(moves=moves, coefficients=coefficients)

    def __repr__(self) -> str:
        initial = "" if self.starts_stationary else f", initial={self.initial.tolist()}"
        logits = f"{self.moves.design!r}: {self.coefficients.tolist()}"
        return f"HMM({self.emission!r}, transition={{{logits}}}{initial})"

    @property
    def driving(self) -> Design:
        return self.moves.design

    def matrices(self, drivers: Drivers) -> Floats:
        return self.moves.matrices(self.coefficients, drivers)

    def first_laws(self, drivers: Drivers) -> Floats:
        return (
            self.moves.stationary(self.matrices(drivers))
            if self.starts_stationary
            else self.initial
        )

    @cached_property
    def layout(self) -> LogitLayout:
        irreducible = bool(chain.recurrent_states(self.moves.allowed).all())
        how = self.emission, self.n_states, self.starts_stationary, irreducible
        return LogitLayout(*how, moves=self.moves)

    @property
    def point(self) -> Floats:
        return self.layout.join(self.coefficients, self.emission.table, self.initial)

    @classmethod
    def at(cls, layout: Layout, point: Floats) -> HMM:
        if not isinstance(layout, LogitLayout):
            return HMM.at(layout, point)
        coefficients, table, initial = layout.split(point)
        emission = layout.family.with_table(table)
        return cls(
            emission, layout.moves, coefficients, "stationary" if layout.stationary else initial
        )

    def with_emission(self, emission: Any) -> HMM:
        initial = "stationary" if self.starts_stationary else self.initial
        return LogitHMM(emission, self.moves, self.coefficients, initial)

    def derived_parameters(self) -> list[Parameter]:
        """The matrix where every term is at its mean, and what follows from it."""
        states = range(self.n_states)
        matrix = [Parameter("transition", "unit", i, (str(j),)) for i in states for j in states]
        return matrix + super().derived_parameters()

    def derive(self, points: Floats) -> Floats:
        matrices = self.moves.typical(self.layout.split(points)[0])
        flat = matrices.reshape(len(points), -1)
        return np.hstack([flat, chain.dwell_times(matrices), chain.shares(matrices)])

    def describe(self) -> dict[str, Any]:
        logits = {"design": self.driving.describe(), "allowed": self.moves.allowed.tolist()}
        return super().describe() | {
            "transition": logits | {"coefficients": self.coefficients.tolist()}
        }

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> HMM:
        if not isinstance(logits := description["transition"], dict):
            return HMM.from_description(description)
        family = family_from(description["emission"])
        design = Design.from_description(logits["design"])
        moves = Moves(design, np.array(logits["allowed"], dtype=bool))
        model = cls(family, moves, logits["coefficients"], description["initial"])
        if model.starts_stationary and not model.layout.irreducible:
            raise ValueError("a stationary start needs moves that join all of the states")
        return model

    def _batch(self, block: int | None = None) -> Batch:
        if block:
            raise ValueError(NO_BLOCKS)
        return LogitBatch.at(self.layout, self.point[None])


NO_BLOCKS = (
    "When the moves depend on covariates, the law of a block's first state depends on the rows "
    "before it, so a split fit would be biased. Leave out `block`."
)
