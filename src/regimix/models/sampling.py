"""A small series that stands for a long one while searching.

The split-data estimate is consistent on any subset of blocks, so excerpts will do.
"""

import numpy as np

from ..arrays import Floats, Integers
from .blocks import Blocks
from .passes import Passes
from .series import Series
from .sweep import Batch, Sweep

_EXCERPT = 64  # rows: short, so that the sample visits many stays of a slow chain
_N_WORST = 12


def sample(passes: Passes, n_rows: int, rng: np.random.Generator, misfit: Batch | None) -> Series:
    """Excerpts from all over the series, and those that the model `misfit` explains worst."""
    blocks = Blocks(passes.series, _EXCERPT, _EXCERPT)
    count = min(-(-n_rows * len(blocks) // len(passes.series)), len(blocks))
    numbers = ((np.arange(count) + rng.random(count)) * (len(blocks) / count)).astype(np.intp)
    if misfit is not None:
        excerpts = Passes(passes.series, _EXCERPT, passes.engine)
        starts, _ = excerpts.run(misfit, _worst_blocks, _worst_of, both_ways=False)
        numbers = np.concatenate([numbers, blocks.holding(starts)])
    return passes.series.excerpts(*blocks.locate(np.unique(numbers))[:2])


def _worst_blocks(sweep: Sweep) -> tuple[Integers, Floats]:
    tiles = sweep.tiles
    terms = np.broadcast_to(sweep.batch.family.data_terms(sweep.values), sweep.values.shape[1:])
    logliks = sweep.lane_logliks + np.add.reduceat(terms, tiles.bounds[:-1])
    return _worst_of((tiles.starts, tiles.unpack(logliks) / tiles.lengths))


def _worst_of(*groups: tuple[Integers, Floats]) -> tuple[Integers, Floats]:
    starts, logliks = map(np.concatenate, zip(*groups, strict=True))
    worst = logliks.argsort(kind="stable")[:_N_WORST]
    return starts[worst], logliks[worst]
