"""The form of a chain in which log(P(i to j) / P(i stays)) is linear in a formula's terms.

A row's terms drive the move out of that row. Coefficients come as (..., moves, terms).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Array, Flags, Floats, Integers
from ...covariates import Coefficient, Design
from ...parameters import Parameter
from .. import chain

_RAREST = 1e-13  # for a stationary law, which rarer moves would leave ill defined


@dataclass(frozen=True, eq=False)
class Moves:
    design: Design
    allowed: Flags  # (r, r): which moves can happen at all. Staying always can.
    centred: bool = False

    @cached_property
    def pairs(self) -> tuple[Integers, ...]:
        """The state before each move, and the state after it."""
        return np.nonzero(self.allowed & ~np.eye(len(self.allowed), dtype=bool))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.pairs[0]), len(self.design.terms)

    @cached_property
    def origin(self) -> Floats:
        return self.design.centre * self.centred

    @cached_property
    def barred(self) -> Floats:
        return np.where(self.allowed, 0.0, -np.inf)

    @cached_property
    def floor(self) -> Floats:
        return np.where(self.allowed, _RAREST, 0.0)

    def parameters(self) -> list[Parameter]:
        return [
            Coefficient("transition", "real", i, (str(j), term), design=self.design, link="logit")
            for i, j in np.transpose(self.pairs).tolist()
            for term in self.design.terms
        ]

    def squared(self, coefficients: Array) -> Array:
        """As (..., r, r, terms), with zeros where there is no move."""
        shape = *coefficients.shape[:-2], *self.allowed.shape, self.shape[1]
        square = np.zeros(shape, coefficients.dtype)
        square[..., self.pairs[0], self.pairs[1], :] = coefficients
        return square

    def matrices(self, coefficients: Floats, drivers: Sequence[Array] | Floats) -> Floats:
        """(..., rows, r, r). The `drivers` are the terms but for any intercept."""
        terms = np.column_stack([*[np.ones(len(drivers[0]))] * self.design.has_intercept, *drivers])
        logits = np.einsum("...ijp,np->...nij", self.squared(coefficients), terms - self.origin)
        logits += self.barred
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def typical(self, coefficients: Floats) -> Floats:
        """(..., r, r): the matrix where every term is at its mean."""
        means = self.design.mean[self.design.has_intercept :, None]
        return self.matrices(coefficients, means)[..., 0, :, :]

    def constant(self, matrices: Floats) -> Floats:
        """The coefficients that come closest to giving these matrices in every row."""
        logs, (i, j) = np.log(np.maximum(matrices, _RAREST)), self.pairs
        return (logs[..., i, j] - logs[..., i, i])[..., None] * self.design.constant

    def lifted(self, matrices: Floats) -> Floats:
        return np.maximum(matrices, self.floor)

    def stationary(self, matrices: Floats) -> Floats:
        """For a batch, of a chain whose `allowed` moves join all of its states."""
        return chain.irreducible_stationary(self.lifted(matrices))
