"""Where the parameters stand in a flat vector: switching rates, event rates, initial law."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ...arrays import Array, Flags, Floats, Integers
from ...families import Exponential
from ...kernels.vector_math import LANES
from ...parameters import Parameter, Support
from .. import chain
from ..numbering import Numbering
from ..sweep import Batch
from .steps import Steps

LAWS = ("stationary", "at_events")  # the starts that follow from the other parameters
_NOTHING = np.zeros(LANES)


class Rates(Exponential):
    """The gaps of each state, were it never left. A rate of 0 makes a state silent."""

    supports: ClassVar[dict[str, Support]] = {"rate": "nonnegative"}

    def prepare(self, tables: Floats) -> Floats:
        return _NOTHING

    def add_log_density(self, prepared: Floats, values: Floats, out: Floats, first: bool) -> None:
        """A gap may span several states, so its density comes with its matrix."""

    def totals(self, prepared: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """And so does its score."""
        return _NOTHING, _NOTHING

    def collapsed(self, tables: Floats) -> Flags:
        return np.zeros(tables.shape[:-1], dtype=bool)


@dataclass
class Layout:
    n_states: int
    law: str | None  # one of LAWS; if so, a point's initial entries are ignored
    irreducible: bool  # whether the structural zeros let every state lead to every other
    numbering: Numbering = field(default_factory=Numbering)
    family: ClassVar[Rates] = Rates(1.0)

    def __post_init__(self) -> None:
        states = np.eye(self.n_states)
        self.origins, self.targets = (1 - states).nonzero()
        self.n_rates = self.n_states**2  # of both kinds
        self.owners = np.hstack([states[:, self.origins], states, 0 * states])  # each rate's state
        self.cells = np.diag(len(self.origins) + np.arange(self.n_states))  # as `Steps` has them
        self.cells[self.origins, self.targets] = range(len(self.origins))

    def split(self, points: Array) -> tuple[Array, Array, Array]:
        """The generator with 0 on its diagonal, the event rates and the initial law."""
        r, n_switches = self.n_states, len(self.origins)
        switches = np.zeros((*points.shape[:-1], r, r), points.dtype)
        switches[..., self.origins, self.targets] = points[..., :n_switches]
        return switches, points[..., n_switches : self.n_rates], points[..., self.n_rates :]

    def join(self, switches: Array, rate: Array, initial: Array) -> Array:
        return np.concatenate([switches[..., self.origins, self.targets], rate, initial], axis=-1)

    def parameters(self) -> list[Parameter]:
        pairs = zip(map(str, self.origins), map(str, self.targets), strict=True)
        return [
            *(Parameter("generator", "nonnegative", key=pair) for pair in pairs),
            *self.family.parameters(self.n_states),
            *(Parameter("initial", "probability", key=(str(j),)) for j in range(self.n_states)),
        ]

    def batch(self, points: Floats, openings: Floats | None = None) -> Batch:
        laws = (self.openings(points) if openings is None else openings).swapaxes(0, 1)
        return Batch.of(self.family, points, Steps(points[:, self.cells]), *laws)

    def openings(self, points: Array) -> Array:
        """(..., 2, r): the law at a sequence's first event, and at a later segment's.

        A reducible chain has such segments only in the search, where any law will do.
        """
        switches, rate, initial = self.split(points)
        laws = np.full((*rate.shape[:-1], 2, self.n_states), 1 / self.n_states, points.dtype)
        if self.irreducible:
            in_time = chain.irreducible_stationary(switches)
            laws[..., 1, :] = at_events(in_time, rate)
            if self.law:
                initial = in_time if self.law == "stationary" else laws[..., 1, :]
        laws[..., 0, :] = initial
        return laws

    def openings_and_slopes(self, points: Floats) -> tuple[Floats, Floats]:
        """The derivatives are (..., parameters, 2, r). A complex step gives them to rounding."""
        step = 1e-20 * np.where(points > 0, points, 1e-30)[..., None]
        laws = self.openings(points[..., None, :] + 1j * step * np.eye(points.shape[-1]))
        return laws[..., 0, :, :].real, laws.imag / step[..., None]

    def completed(self, points: Floats) -> Floats:
        """With any stationary start filled in."""
        initial = self.openings(points)[..., 0, :]
        return np.concatenate([points[..., : self.n_rates], initial], axis=-1)

    def locations(self, points: Floats) -> Floats:
        return points[..., len(self.origins) : self.n_rates]

    def ordering(self, point: Floats) -> Integers:
        """The indices that put a point's states in order of rate, as far as constraints allow."""
        switches, rate, _ = self.split(point)
        return self.relabelling(self.numbering.order(rate, switches.sum(axis=1)))

    def is_out_of_order(self, points: Floats) -> Flags:
        return self.numbering.penalty > 0 and self.numbering.is_violated(self.locations(points))

    def relabelling(self, order: Integers) -> Integers:
        """The indices that make state order[j] of a point its state j."""
        switches, rate, initial = self.split(np.arange(self.n_rates + self.n_states))
        return self.join(switches[np.ix_(order, order)], rate[order], initial[order])

    def enlarged(self, point: Floats, n_states: int) -> Floats:
        """The same law with more states, which are copies of the one with the most events."""
        switches, rate, initial = self.split(self.completed(point))
        common = self.openings(point)[1].argmax()
        states = np.r_[np.arange(self.n_states), np.full(n_states - self.n_states, common)]
        copies = np.bincount(states)[states]
        switches[common, common] = 0.1 * rate[common]  # among the copies, any rate will do
        moves = switches[np.ix_(states, states)] / copies
        return Layout(n_states, None, True).join(moves, rate[states], initial[states] / copies)


def at_events(in_time: Array, rate: Array) -> Array:
    """The share of the events that falls in each state, from its share of the time."""
    flow = in_time * rate
    return flow / flow.sum(axis=-1, keepdims=True)
