"""One run of the recursions over one chunk's tiles."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..arrays import Floats
from ..families import Family
from ..kernels import recursions
from ..kernels.lanes import Space
from ..kernels.memory import collect, fetched, scratch, scratch_beside, spread
from ..kernels.vector_math import LANES
from .tiles import CONTINUES, RESTARTS, STARTS, Tiles

_ONES = np.ones((1, LANES))
_MANY_STATES = 12  # a matrix in lanes then crowds the first-level cache


class UnderflowError(Exception):
    """Scaled probabilities cannot hold this chunk; it has to be redone in log space."""


class Transitions(Protocol):
    """Gives each step its matrix, and gathers the gradient with respect to its own parameters."""

    def matrices(self, sweep: "Sweep") -> Floats:
        """(1 or steps, r, r, 16) in the sweep's space, with rows that sum to 1 even in padding.

        A provider whose step is not stochastic puts its rows' log sums in `sweep.density`. In
        linear space it raises UnderflowError for a probability between 0 and `recursions.SAFE`.
        """

    def gather(self, sweep: "Sweep") -> Floats:
        """(models, ...), from `sweep.gradient`, which is with respect to `matrices`."""


class ConstantTransitions:
    def __init__(self, matrices: Floats) -> None:
        self.n_models, self.linear = len(matrices), spread(matrices)[None]
        self.safe = matrices[matrices > 0].min() >= recursions.SAFE

    def matrices(self, sweep: "Sweep") -> Floats:
        if sweep.space != "linear":
            return log(self.linear)
        if not self.safe:
            raise UnderflowError
        return self.linear

    def gather(self, sweep: "Sweep") -> Floats:
        return collect(sweep.gradient[0], self.n_models)


@dataclass(frozen=True)
class Batch:
    """1, 2, 4, 8 or 16 models, laid out in lanes."""

    size: int
    family: Family
    emission: Any
    transitions: Transitions
    openings: Floats  # (3, r, 16): the log distribution of a block's first state, by how it opens
    restart: Floats  # (models, r): the distribution at a later segment's start

    @classmethod
    def of(
        cls,
        family: Family,
        tables: Floats,
        transition: Floats | Transitions,
        initial: Floats,
        restart: Floats,
    ) -> "Batch":
        """Every array has the models on its first axis."""
        openings = np.ones((len(tables), 3, initial.shape[1]))
        openings[:, STARTS], openings[:, RESTARTS] = initial, restart
        provider = (
            ConstantTransitions(transition) if isinstance(transition, np.ndarray) else transition
        )
        emission = family.prepare(tables)
        return cls(len(tables), family, emission, provider, spread(log(openings)), restart)

    @property
    def n_states(self) -> int:
        return self.openings.shape[1]

    def first_laws(self, sweep: "Sweep") -> tuple[Floats, Floats]:
        """The `openings` at a sequence's start and at a later segment's. They may be by tile."""
        return self.openings[STARTS], self.openings[RESTARTS]


class Sweep:
    """Its large arrays are scratch memory: use them before this thread makes another sweep.

    Messages are logs, (blocks, r), as `kernels.recursions` defines them. Whatever has an entry for
    each step or block lies where the tiles do, which may be on a card.
    """

    def __init__(self, batch: Batch, tiles: Tiles, space: Space) -> None:
        self.batch, self.tiles, self.space = batch, tiles, space
        self.fixed_r = recursions.unrolled(batch.n_states)
        self.values = tiles.values()
        self.density = scratch_beside(self.values, "density", batch.n_states, tiles.n_steps, LANES)
        batch.family.add_log_density(batch.emission, self.values, self.density, True)
        self.transition = batch.transitions.matrices(self)
        alone = batch.size == 1 and isinstance(batch.transitions, ConstantTransitions)
        on_cpu = isinstance(self.values, np.ndarray)
        self.compact = batch.n_states >= _MANY_STATES and space == "linear" and alone and on_cpu
        self._matrices = self.transition[..., 0].copy() if self.compact else self.transition
        self.log_scale = np.empty_like(tiles.moves)
        recursions.rescale_to(space, self.fixed_r)(self.density, tiles.bounds, self.log_scale)

    def forward(self, entering: Floats | None = None, final: bool = False) -> None:
        """Filter. A block that opens at a seam begins from its row of `entering`.

        If no other run follows, this `final` one uses up `density`, which spares the cache.
        """
        tiles, r = self.tiles, self.batch.n_states
        if entering is None:
            self.entering = np.zeros((len(tiles.moves), r, LANES), like=tiles.moves)
        else:
            self.entering = tiles.pack(entering)
        for kind, law in zip((STARTS, RESTARTS), self.batch.first_laws(self), strict=True):
            if tiles.n_opening[kind]:
                is_fresh = tiles.lane_opening[:, None] == kind
                self.entering = np.where(is_fresh, np.asarray(law, like=is_fresh), self.entering)
        density = self.density
        self.filtered = density if final else scratch_beside(density, "filtered", *density.shape)
        self.scales = scratch_beside(density, "scales", tiles.n_steps, LANES)
        self.exiting, self.scaled_loglik = np.empty_like(self.entering), np.empty_like(tiles.moves)
        smallest = _ONES.copy()
        recursions.forward_in(self.space, self.fixed_r, self.compact)(
            self.density,
            self._matrices,
            tiles.bounds,
            tiles.moves,
            self.entering,
            self.filtered,
            self.scales,
            self.exiting,
            self.scaled_loglik,
            smallest,
            scratch("work", 2, r, LANES),
        )
        if min(smallest[0].tolist()) < recursions.SAFE:
            raise UnderflowError

    def backward(self, leaving: Floats | None = None, with_gradient: bool = True) -> None:
        """Smooth, after `forward`. This uses up `density`."""
        tiles = self.tiles
        self.leaving = np.zeros_like(self.entering) if leaving is None else tiles.pack(leaving)
        self.returning = np.empty_like(self.entering)
        self.gradient = scratch("gradient", *self.transition.shape)
        self.gradient[:] = 0
        recursions.backward_in(self.space, self.fixed_r, self.compact)(
            self.density,
            self._matrices,
            tiles.bounds,
            tiles.moves,
            self.filtered,
            self.scales,
            self.exiting,
            self.leaving,
            self.returning,
            self.gradient,
            with_gradient,
            scratch("work", 10, self.batch.n_states, LANES),
        )
        self.smoothed = self.density

    def loglik(self) -> float:
        total, tiles = self.lane_logliks.sum(), self.tiles
        if self.space == "max":  # the two sides of a seam may have scaled its message differently
            total += fetched(tiles.unpack(self.exiting)[tiles.remaining > 0]).max(axis=1).sum()
            entering = fetched(tiles.unpack(self.entering)[tiles.opening == CONTINUES])
            total -= np.maximum(entering.max(axis=1), -1e300).sum()
        return total

    @property
    def lane_logliks(self) -> Floats:
        """(tiles, 16), without the family's constant."""
        return fetched(np.where(self.tiles.used, self.scaled_loglik + self.log_scale, 0.0))


def log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
