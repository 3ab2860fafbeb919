"""Series that stand for the data: excerpts for a search, and simulated ones for inference.

The split-data estimate is consistent on any subset of blocks, so excerpts will do.
"""

import numpy as np

from ..arrays import Floats, Integers
from ..calendar import Timeline
from ..covariates.coefficients import predictors
from . import chain
from .blocks import Blocks
from .passes import Passes
from .points import Layout
from .series import Series
from .sweep import Batch, Sweep

_EXCERPT = 64  # rows: short, so that the sample visits many stays of a slow chain
_N_WORST = 12


def sample(
    passes: Passes,
    n_rows: int,
    rng: np.random.Generator,
    misfit: Batch | None,
    excerpt: int = _EXCERPT,
) -> Series:
    """Excerpts from all over the series, and those that the model `misfit` explains worst."""
    blocks = Blocks(passes.series, excerpt, excerpt)
    count = min(-(-n_rows * len(blocks) // len(passes.series)), len(blocks))
    numbers = ((np.arange(count) + rng.random(count)) * (len(blocks) / count)).astype(np.intp)
    if misfit is not None:
        excerpts = Passes(passes.series, excerpt, passes.engine)
        starts, _ = excerpts.run(misfit, _worst_blocks, _worst_of, both_ways=False)
        numbers = np.concatenate([numbers, blocks.holding(starts)])
    return passes.series.excerpts(*blocks.locate(np.unique(numbers))[:2])


def simulate(
    layout: Layout, point: Floats, like: Series, repeats: int, rng: np.random.Generator
) -> Series:
    """New data with the sequences, gaps, sizes and covariates of `like`, several times over."""
    if any(first.design.feedback for first, _ in predictors(layout.centring.parameters)):
        raise ValueError(
            "A formula reads the observations themselves, so data cannot be redrawn at the same "
            "covariates. Use the observed information or the sandwich, and profile intervals."
        )
    like = like.in_memory("Simulating the data, for a bootstrap or the expected information,")
    bounds = np.concatenate([[0], np.tile(np.diff(like.bounds), repeats).cumsum()])
    shape, drivers = ([np.tile(x, repeats) for x in part] for part in (like.columns, like.drivers))
    path = chain.walk(*layout.chain_at(point, drivers, bounds[:-1]), bounds, rng)
    columns = layout.family.with_table(layout.split(point)[1]).redraw(path, shape, rng)
    return Series(columns, Timeline(bounds), np.zeros(len(bounds) - 1, bool), drivers=drivers)


def _worst_blocks(sweep: Sweep) -> tuple[Integers, Floats]:
    tiles = sweep.tiles
    terms = np.broadcast_to(sweep.batch.family.data_terms(sweep.values), sweep.values.shape[1:])
    logliks = sweep.lane_logliks + np.add.reduceat(terms, tiles.bounds[:-1])
    return _worst_of((tiles.starts, tiles.unpack(logliks) / tiles.lengths))


def _worst_of(*groups: tuple[Integers, Floats]) -> tuple[Integers, Floats]:
    starts, logliks = map(np.concatenate, zip(*groups, strict=True))
    worst = logliks.argsort(kind="stable")[:_N_WORST]
    return starts[worst], logliks[worst]
