"""A fit's own coordinates, in which terms are measured from their means."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..arrays import Floats
from ..parameters import Parameter
from .coefficients import origins, shifted


@dataclass(frozen=True)
class Centring:
    """Of some `formulas` among a point's `parameters`. By default there is none."""

    parameters: Sequence[Parameter] = ()
    formulas: frozenset[str] = frozenset()

    @property
    def origin(self) -> Floats:
        return origins(self.parameters, self.formulas)

    def done(self, points: Floats) -> Floats:
        return shifted(self.parameters, self.origin, points) if self.formulas else points

    def undone(self, points: Floats) -> Floats:
        """In the user's units. This is a linear map."""
        return shifted(self.parameters, -self.origin, points) if self.formulas else points
