"""The report's figures."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from rasterio.windows import Window

from ..arrays import Floats
from ..plots import style
from .classify import class_names
from .result import FieldMap


def scene_and_map(result: FieldMap) -> Figure:
    preview, names = result._preview, class_names(result.fit)
    scene, colours = _stretched(preview.values), style.colours(len(names))
    codes = np.append(result.fields["code"], 0).astype(np.uint8)
    rows = range(0, result._grid.height, preview.step)
    lines = (
        result._fields.runs.paint(Window(0, row, result._grid.width, 1), codes) for row in rows
    )
    code = np.concatenate([line[:, :: preview.step] for line in lines])
    backdrop = 0.7 + 0.3 * scene.mean(axis=2, keepdims=True)
    classes = np.where(code[..., None] > 0, colours.astype("f4")[code.astype(int) - 1], backdrop)

    columns = min(len(names), 100 // (max(len(style.literal(name)) for name in names) + 7))
    height = np.clip(4.4 * code.shape[0] / code.shape[1], 1, 7)
    figure = style.figure(9, height + 0.25 * (1 + -(-len(names) // columns)))
    for ax, image in zip(figure.subplots(1, 2), (scene, classes), strict=True):
        south_up = result._grid.on_earth and result._grid.transform.e > 0
        ax.imshow(
            (255 * image).astype(np.uint8),
            interpolation="nearest",
            origin="lower" if south_up else "upper",
        )
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_color(style.FAINT)
    patches, labels = [Patch(color=colour) for colour in colours], map(style.literal, names)
    figure.legend(patches, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def signatures(result: FieldMap) -> Figure:
    names, bands = class_names(result.fit), list(result.fit.columns)
    means = pd.DataFrame(result.statistics.mean, columns=result.statistics.columns)[bands]
    by_class = means.groupby(result.fields["code"].to_numpy())
    quartiles = by_class.quantile([0.25, 0.5, 0.75]).drop(0, errors="ignore")
    x, colours = np.arange(len(bands)), style.colours(len(names))

    figure = style.figure(9, 5.4)
    top, bottom = (style.axes(ax, style.WIDE) for ax in figure.subplots(2, sharex=True))
    standard = (quartiles - means.median()) / means.std()
    for ax, table, unit in [(top, quartiles, "field mean"), (bottom, standard, "standardised")]:
        for code in table.index.unique(0):
            low, middle, high = table.loc[code].to_numpy()
            ax.fill_between(x, low, high, color=colours[code - 1], alpha=0.15, linewidth=0)
            ax.plot(x, middle, color=colours[code - 1], marker="o", markersize=3)
        ax.set_ylabel(unit)
    style.name_ticks(bottom.xaxis, x, bands, most=90 // (max(len(str(b)[:40]) for b in bands) + 2))
    style.legend(top, [Patch(color=colour) for colour in colours], names)
    return figure


def _stretched(bands: Floats) -> Floats:
    """(rows, columns, 3) from 0 to 1, between each band's 2nd and 98th percentiles."""
    image = np.ones((*bands.shape[1:], 3), np.float32)
    for channel, band in enumerate(bands):
        if (seen := ~np.isnan(band)).any():
            limits = np.percentile(band[seen], [2, 98])
            image[seen, channel] = np.interp(band[seen], limits, [0, 1])
    # A band that a pixel lacks takes the others' brightness, so that its gap has no false colour.
    gaps = np.moveaxis(np.isnan(bands), 0, 2)
    grey = np.where(gaps, 0, image).sum(axis=2) / (~gaps).sum(axis=2).clip(1)
    return np.where(gaps & ~gaps.all(axis=2, keepdims=True), grey[..., None], image)
