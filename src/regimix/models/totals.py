"""What a pass adds up for scores and EM steps."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..kernels.memory import collect, fetched
from .sweep import Sweep
from .tiles import RESTARTS, STARTS


class Totals(NamedTuple):
    """Sums over rows, for each model of a batch. Gradients treat all numbers as unconstrained."""

    loglik: Floats
    transition: Floats
    emission: Floats  # the score, and then any further totals of the family's
    mass: Floats  # the weight of the rows behind `emission`
    openings: Floats  # (models, 2, r): for a sequence's first state, and for a later segment's

    @classmethod
    def of(cls, sweep: Sweep) -> "Totals":
        batch, tiles = sweep.batch, sweep.tiles
        emission, mass = batch.family.totals(batch.emission, sweep.values, sweep.smoothed)
        kinds = np.asarray([STARTS, RESTARTS], like=tiles.moves)[:, None, None, None]
        slopes = np.exp(np.minimum(sweep.returning, 230.0))
        openings = fetched(((tiles.lane_opening[:, None] == kinds) * slopes).sum(axis=1))
        return cls(
            collect(sweep.lane_logliks.sum(axis=0), batch.size),
            batch.transitions.gather(sweep),
            *(collect(total, batch.size) for total in (emission, mass, openings)),
        )
