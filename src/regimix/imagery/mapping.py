"""`map_fields`, the steps from files to a classified map."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from ..engines import Cluster, Threads
from ..fitting import FitWarning
from ..fitting.mixture import MixtureFit
from ..fitting.options import choice
from ..parameters import checked_level, whole_number
from . import areas, classify, tables
from . import reference as sampling
from .fields import Fields
from .gather import gather
from .parcels import Parcels
from .rasters import quietly
from .result import FieldMap, check_free
from .scene import Files, Scene
from .segments import segment
from .training import read_labels

_MOST_THREADS = 4  # by default, as each takes up to 70 MB on a large scene
_OF_FIT = "In the model, whose classes count from 0: {}"

File = str | os.PathLike[str]


def map_fields(
    bands: Files | Scene,
    fields: File | None = None,
    *,
    classes: int | None = None,
    label: str | None = None,
    training: File | None = None,
    model: File | MixtureFit | None = None,
    family: str | None = None,
    layer: str | None = None,
    id_column: str | None = None,
    missing: Sequence[str] = (),
    segment_scale: float = 80,
    edge: int = 0,
    sample: int | None = None,
    reference: File | None = None,
    design: Literal["simple", "stratified"] | None = None,
    level: float = 0.95,
    out: File | None = None,
    overwrite: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Callable[[str, float], None] | None = None,
) -> FieldMap:
    """Give each field of a scene one class, and measure the classes' areas.

    bands: a stack, a file for each band and date, or a `Scene`, which takes masks and scales too.
    fields: polygons, or a raster of ids. Without them, the scene is cut into segments, which grow
        with `segment_scale`. `layer` and `id_column` choose among a file's layers and columns.
    classes: how many classes to find, if there are no labels.
    label: the column of known classes. A blank, or a value in `missing`, is unknown.
    training: a file that holds the labels, if the fields do not: a table, shapes or a raster.
    model: a fit or its file, to apply instead of fitting.
    family: "mvnormal" for the model without a field effect.
    edge: leave pixels this near a field's outline out of its statistics.
    sample: draw this many fields at random, by `design`, for someone to identify.
    reference: that sample, filled in. It gives the areas their intervals, at `level`.
    out: write the results to this folder. Files already there are kept unless `overwrite`.
    threads: by default one for each core, up to four. The results do not depend on it.

    While a Dask `Client` is current, its workers read the bands, at the same paths.
    """
    labelled = label is not None or training is not None
    if model is None and classes is None and not labelled:
        raise ValueError("Give the number of `classes`, a `label` column, or a saved `model`.")
    if model is not None and (classes or labelled or family):
        raise ValueError("A `model` has its classes already. Give no classes, labels or family.")
    if classes is not None:
        whole_number(classes, "classes")
    if family is not None:
        choice(family, "family", ["mvnormal"])
    if design is not None:
        choice(design, "design", sampling.DESIGNS)
    checked_level(level)
    pool = Threads(min(Threads().count, _MOST_THREADS) if threads is None else threads)
    readers = Cluster.current() or pool
    report = progress or (lambda doing, share: None)

    with quietly():
        scene = bands if isinstance(bands, Scene) else Scene(bands)
        notes = list(scene.notes)
        given = [*scene.paths, *(Path(file) for file in (fields, training, reference) if file)]
        if out is not None:
            check_free(Path(out), overwrite, given, sample is not None)
        saved = None if model is None else classify.load(model, scene.names)

        report("Finding the fields", 0.0)
        if fields is None:
            found = segment(scene, segment_scale, readers, notes)
        elif parcels := Parcels.read(Path(fields), layer):
            found = Fields.from_parcels(parcels, id_column, scene.grid, pool, notes)
        else:
            found = Fields.from_raster(Path(fields), scene, readers, notes)
        labels, visited = None, None
        if labelled:
            path = None if training is None else Path(training)
            labels = read_labels(label, path, scene, found, missing, pool, notes)
        if reference is not None:
            visited = sampling.Reference.read(Path(reference), design, found, missing, notes)
        if sample is not None:
            sampling.check_size(whole_number(sample, "sample"), found.population)
        gathered = gather(scene, found, edge, readers, lambda share: report("Reading", share))

    statistics = gathered.statistics
    if saved is None:
        options = {"seed": seed, "threads": pool.count, "progress": progress}
        verdicts = classify.fitting(statistics, labels, classes, notes, family=family, **options)
    else:
        verdicts = classify.applying(saved, statistics)
    table = tables.of_fields(found, gathered, verdicts, labels, notes)
    totals = areas.mapped(table, verdicts.names, found, scene.grid, notes)
    if visited is None:
        notes.append(areas.NO_INTERVAL)
    else:
        totals = areas.with_estimates(totals, found.hectares, verdicts, visited, level, notes)
    drawn = None
    if sample is not None:
        strata = sampling.strata(table["code"].to_numpy(), found.extent, sample)
        strata *= design != "simple"
        drawn = tables.of_sample(found, scene.grid, strata, sample, seed)

    result = FieldMap(
        fields=table,
        areas=totals,
        confusion=tables.confusion(table, verdicts.names),
        sample=drawn,
        fit=verdicts.fit,
        statistics=statistics,
        notes=notes,
        warnings=[*verdicts.warnings, *map(_OF_FIT.format, verdicts.fit.warnings)],
        _grid=scene.grid,
        _fields=found,
        _preview=gathered.preview,
        _inputs=given,
    )
    if out is not None:
        report("Writing", 0.0)
        result.write(out, overwrite=overwrite, threads=pool.count)
    for sentence in verdicts.warnings:
        warnings.warn(sentence, FitWarning, stacklevel=2)
    return result
