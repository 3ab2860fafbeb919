"""What every model offers to a fit's result."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from ..arrays import Floats
from ..families import Family, Independent
from ..parameters import Parameter


class Model(ABC):
    """A complete, immutable model. Its *point* is its `parameters` as one flat vector."""

    kind: ClassVar[str]  # its key in a saved fit
    emission: Family

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.describe() == other.describe()

    def __hash__(self) -> int:
        return hash(self.emission)

    @property
    @abstractmethod
    def title(self) -> str:
        """The first line of a summary."""

    @property
    @abstractmethod
    def point(self) -> Floats: ...

    @abstractmethod
    def with_point(self, point: Floats) -> "Model": ...

    @abstractmethod
    def parameters(self) -> list[Parameter]: ...

    def derived_parameters(self) -> list[Parameter]:
        """The values that users commonly work out from the parameters."""
        return []

    def derive(self, points: Floats) -> Floats:
        """(points, derived parameters)."""
        return np.empty((len(points), 0))

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """This model as plain lists and numbers, which `from_description` reverses."""

    @classmethod
    @abstractmethod
    def from_description(cls, description: dict[str, Any]) -> "Model": ...

    def _contents(self, unit: str, plural: str = "s") -> str:
        """Such as "poisson, 2 states"."""
        family, count = self.emission.name, self.emission.n_states
        if isinstance(self.emission, Independent):
            family = ", ".join(f"{key} {part.name}" for key, part in self.emission.items())
        return f"{family}, {count} {unit}{plural * (count > 1)}"
