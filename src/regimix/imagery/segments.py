"""Find fields in the scene itself, a tile at a time, by Felzenszwalb's graph method."""

from dataclasses import replace

import numpy as np
from rasterio.windows import Window

from ..arrays import Floats
from ..engines import Cluster, Threads
from .fields import Fields
from .runs import Runs
from .scene import Scene

_TILE = 512
_SMALLEST = 10  # pixels
_BLUR = 0.5  # pixels


def segment(scene: Scene, scale: float, engine: Threads | Cluster, notes: list[str]) -> Fields:
    """A larger `scale` gives larger segments. One that meets a tile's edge ends there."""
    from skimage.segmentation import felzenszwalb

    if not 0 < scale < np.inf:
        raise ValueError(f"The segment scale is {scale:g}. Give a positive number, such as 80.")
    centre, spread = _moments(scene, engine)

    def tile(window: Window) -> tuple[Runs, Runs]:
        values, valid = scene.read(window)
        # In these units a distance is the root mean square over the bands of the gap in their sd.
        image = np.where(valid, values - centre, 0) / (spread * np.sqrt(len(values)))
        labels = felzenszwalb(image, scale, _BLUR, _SMALLEST, channel_axis=0)
        seen = valid.any(axis=0)
        return Runs.encode(labels, seen, window), Runs.encode(0 * labels, ~seen, window)

    tiles, gaps, count = [], [], 0
    for runs, gap in engine.map(tile, scene.grid.windows(_TILE, _TILE)):
        labels, field = np.unique(runs.field, return_inverse=True)
        tiles.append(runs._replace(field=(field + count).astype(np.int32)))
        gaps.append(gap)
        count += len(labels)
    notes.append(f"Cut the scene into {count:,} segments, which serve as its fields.")
    fields = Fields.from_runs(Runs.join(tiles), np.arange(1, count + 1), scene.grid)
    void = Fields.from_runs(Runs.join(gaps), np.zeros(1), scene.grid)
    return replace(fields, segmented=True, void=(void.extent[0], void.hectares[0]))


def _moments(scene: Scene, engine: Threads | Cluster) -> tuple[Floats, Floats]:
    """Each band's mean and sd over the scene, so that all tiles measure alike."""

    def summarise(window: Window) -> Floats:
        kept = [
            band[usable].astype(float) for band, usable in zip(*scene.read(window), strict=True)
        ]
        return np.array([(x.size, x.mean(), x.var()) if x.size else (0, 0, 0) for x in kept])

    count, mean, variance = np.array(list(engine.map(summarise, scene.windows()))).T
    weight = count / count.sum(axis=1, keepdims=True).clip(1)
    centre = (weight * mean).sum(axis=1, keepdims=True)
    sd = np.sqrt((weight * (variance + (mean - centre) ** 2)).sum(axis=1))
    return centre[..., None], np.where(sd > 0, sd, 1)[:, None, None]
