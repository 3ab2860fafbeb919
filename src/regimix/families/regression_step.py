"""The EM step of a family with formulas: one damped Newton step for each of its parameters."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Floats, Integers
from ..covariates import Design
from ..covariates.coefficients import damped, newton_step
from . import links
from .formulas import Formulas


class RegressionStep:
    """It takes the means of the scores, of the base family's extra totals, and of the `pairs`."""

    def __init__(self, base: Formulas, formulas: Mapping[str, Design], owner: Integers) -> None:
        self.base, self.owner = base, owner
        self.designs = [formulas.get(entry.kind) for entry in base.entries]
        self.links = [links.link_of(entry) for entry in base.entries]
        self.cells = [np.flatnonzero(owner == m) for m in range(len(self.designs))]
        self.mean = np.concatenate([d.mean if d else [1.0] for d in self.designs])
        self._variance = np.concatenate([d.cov.diagonal() if d else [0.0] for d in self.designs])
        spreads = np.concatenate([d.spread if d else [0.0] for d in self.designs])
        self._spread = spreads * (owner > 0)  # the first parameter is a mean or a rate
        # If a formula only shifts the law, the base family's own step holds for the rest.
        self.shifts = self.links[0] == "identity" and not any(self.designs[1:])
        self.pairs = np.argwhere(np.tril(owner == owner[:, None]))

    def scale(self, origin: Floats) -> Floats:
        """Each term's typical size."""
        return np.sqrt(self._variance + (self.mean - origin) ** 2)

    def unevenness(self, tables: Floats) -> Floats:
        """How far the log of a continuous law's spread moves as its terms do, typically."""
        return abs(tables) @ self._spread * (not self.base.discrete)

    def better(self, tables: Floats, typical: Floats, means: Floats, origin: Floats) -> Floats:
        k, (a, b), scale = len(self.owner), self.pairs.T, self.scale(origin)
        information = np.zeros((*tables.shape, k))
        information[..., a, b] = information[..., b, a] = means[..., -len(a) :]
        better = tables.copy()
        for cells, design, link in zip(self.cells, self.designs, self.links, strict=True):
            own = information[..., cells[:, None], cells]
            step = newton_step(own, means[..., cells], scale[cells])
            if link == "identity":
                better[..., cells] += step
            elif design:
                better[..., cells] += damped(step, design.moments(origin[cells]))
            else:
                value = tables[..., cells]
                step /= np.maximum(value * (1 - value if link == "logit" else 1.0), 1e-100)
                moved = links.to_link(link, value) + damped(step, np.eye(1))
                better[..., cells] = np.where(step == 0, value, links.from_link(link, moved))
            if self.shifts:
                return self._with_own_step(better, typical, means[..., : -len(a)])
        return better

    def _with_own_step(self, better: Floats, typical: Floats, means: Floats) -> Floats:
        p, design = len(self.cells[0]), self.designs[0]
        level = means[..., :1] * bool(design and design.has_intercept)
        own = self.base.em_step(typical, np.concatenate([level, means[..., p:]], axis=-1))
        better[..., p:] = own[..., 1:]
        return better
