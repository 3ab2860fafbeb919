"""Scales on which a bounded value moves freely."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..parameters import Parameter, bounds_of


class _Scale:
    """A value is `anchor + span * share`, for a share in [0, 1], in [0, inf) or anywhere."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.low, self.high = low, high = bounds_of(parameters)
        self.two, self.none = np.isfinite(high - low), np.isinf(low) & np.isinf(high)
        self.anchor = np.select([np.isfinite(low), np.isfinite(high)], [low, high], 0.0)
        self.span = np.select([self.two, np.isfinite(high)], [high - low, -1.0], 1.0)

    def _pick(self, two: Floats, one: Floats, none: Floats) -> Floats:
        return np.where(self.two, two, np.where(self.none, none, one))


class Links(_Scale):
    """Logit, log or none. The bounds lie infinitely far off."""

    def slope(self, values: Floats) -> Floats:
        """The change in a value per change in its link."""
        share = (values - self.anchor) / self.span
        return abs(self.span) * self._pick(share * (1 - share), share, np.ones_like(share))

    def moved(self, values: Floats, change: Floats) -> Floats:
        """`values` after a step on the link scale that is `change` to first order."""
        with np.errstate(all="ignore"):  # each formula is also worked out where it does not apply
            share = (values - self.anchor) / self.span
            factor = np.exp(change / self.slope(values) * np.sign(self.span))
            odds_against = (1 - share) / share / factor
            moved = self._pick(1 / (1 + odds_against), share * factor, share + change)
            return self.anchor + self.span * moved


class Roots(_Scale):
    """Arcsine, square root or none. A bound can be reached, and is passed by reflection."""

    def of(self, values: Floats) -> Floats:
        share = (values - self.anchor) / self.span
        rest = (np.where(self.two, self.high, 0.0) - values) / self.span  # 1 - share, unrounded
        root = np.sqrt(np.maximum(share, 0.0))
        return self._pick(np.arctan2(root, np.sqrt(np.maximum(rest, 0.0))), root, share)

    def values(self, roots: Floats) -> Floats:
        return self.anchor + self.span * self._pick(np.sin(roots) ** 2, roots**2, roots)

    def slope(self, roots: Floats) -> Floats:
        return self.span * self._pick(np.sin(2 * roots), 2 * roots, np.ones_like(roots))
