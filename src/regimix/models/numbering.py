"""Which state gets which number.

States are numbered by their means. Constraints name states by number, so they can favour a maximum
whose states are out of that order. How much that counts against it depends on the constraints.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Flags, Floats, Integers
from ..families import Family

# A value such as sd[0] = 1 refers to the state with the lowest mean, however badly it fits there.
STRICT = 1e9
# Zeros and known means say what a state is. Only a clearly higher likelihood overrules the order.
PREFERRED = 20.0


@dataclass(frozen=True)
class Numbering:
    groups: tuple[list[int], ...] = ()  # states that can swap numbers under every constraint
    penalty: float = 0.0  # in log-likelihood, for an order that such swaps cannot mend

    def order(self, means: Floats, widths: Floats) -> Integers:
        """For one point: the states by mean and then by width, as far as swaps allow."""
        order = np.arange(len(means))
        for states in self.groups:
            order[states] = sorted(states, key=lambda j: (means[j], widths[j]))
        return order

    def is_violated(self, means: Floats) -> Flags:
        means = means.copy()
        for states in self.groups:
            means[..., states] = np.sort(means[..., states])
        return (np.diff(means) < 0).any(axis=-1)


class Numbered(ABC):
    """A layout whose states are ordered by the means of its `family`."""

    family: Family
    numbering: Numbering

    @abstractmethod
    def split(self, points: Array) -> tuple[Array, ...]:
        """The parts of some points, of which the second is their emission tables."""

    @abstractmethod
    def relabelling(self, order: Integers) -> Integers:
        """The indices that make state order[j] of a point its state j."""

    def locations(self, points: Floats) -> Floats:
        return self.family.location(self.split(points)[1])

    def ordering(self, point: Floats) -> Integers:
        """The indices that put a point's states in order, as far as the constraints allow."""
        widths = self.family.log_width(self.split(point)[1])
        return self.relabelling(self.numbering.order(self.locations(point), widths))

    def is_out_of_order(self, points: Floats) -> Flags:
        return self.numbering.penalty > 0 and self.numbering.is_violated(self.locations(points))
