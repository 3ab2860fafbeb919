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

    def __init__(
        self, base: Formulas, formulas: Mapping[str, Design], owner: Integers, origin: Floats
    ) -> None:
        self.base, self.origin = base, origin
        self.designs = [formulas.get(entry.kind) for entry in base.entries]
        self.links = [links.link_of(entry) for entry in base.entries]
        self.cells = [slice(*owner.searchsorted([m, m + 1])) for m in range(len(self.designs))]
        means = np.concatenate([d.mean if d else [1.0] for d in self.designs]) - origin
        variances = np.concatenate([d.cov.diagonal() if d else [0.0] for d in self.designs])
        self.scale = np.sqrt(variances + means**2)  # each term's typical size
        self.owned = np.eye(len(self.designs))[owner]  # adds up each parameter's products
        self.at_mean, self.reach = self.owned * means[:, None], self.scale * (owner == 0)
        spreads = np.concatenate([d.spread if d else [0.0] for d in self.designs])
        self._spread = spreads * (owner > 0)  # the first parameter is a mean or a rate
        # If a formula only shifts the law, the base family's own step holds for the rest.
        self.shifts = self.links[0] == "identity" and not any(self.designs[1:])
        self.pairs = np.argwhere(np.tril(owner == owner[:, None]))

    def unevenness(self, tables: Floats) -> Floats:
        """How far the log of a continuous law's spread moves as its terms do, typically."""
        return abs(tables) @ self._spread * (not self.base.discrete)

    def better(self, tables: Floats, typical: Floats, means: Floats) -> Floats:
        a, b = self.pairs.T
        information = np.zeros((*tables.shape, tables.shape[-1]))
        information[..., a, b] = information[..., b, a] = means[..., -len(a) :]
        better = tables.copy()
        for cells, design, link in zip(self.cells, self.designs, self.links, strict=True):
            step = newton_step(information[..., cells, cells], means[..., cells], self.scale[cells])
            if link == "identity":
                better[..., cells] += step
            elif design:
                better[..., cells] += damped(step, design.moments(self.origin[cells]))
            else:
                value = tables[..., cells]
                step /= np.maximum(value * (1 - value if link == "logit" else 1.0), 1e-100)
                moved = links.to_link(link, value) + damped(step, np.eye(1))
                better[..., cells] = np.where(step == 0, value, links.from_link(link, moved))
            if self.shifts:
                return self._with_own_step(better, typical, means[..., : -len(a)])
        return better

    def _with_own_step(self, better: Floats, typical: Floats, means: Floats) -> Floats:
        p, design = self.cells[0].stop, self.designs[0]
        level = means[..., :1] * bool(design and design.has_intercept)
        own = self.base.em_step(typical, np.concatenate([level, means[..., p:]], axis=-1))
        better[..., p:] = own[..., 1:]
        return better
