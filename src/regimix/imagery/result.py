"""A classified scene, and its files."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..atomic import together
from ..engines import Threads
from ..fitting.mixture import MixtureFit
from ..fitting.summary import aligned
from ..io import write_csv
from ..models.mixture import GroupStatistics
from . import geotiff
from .classify import class_names
from .fields import Fields
from .gather import Preview
from .grid import Grid
from .rasters import quietly
from .reference import is_filled_in

OUTPUTS = "classes.tif areas.csv fields.csv model.json report.html fields.gpkg segments.tif"
_COLUMNS = {"hectares": "{:,.1f}", "share": "{:.1%}", "pixels": "{:,}", "fields": "{:,}"}
FORMATS = _COLUMNS | dict.fromkeys(["estimate", "se", "lower", "upper"], "{:,.1f}")


@dataclass(frozen=True, eq=False, repr=False)
class FieldMap:
    """What `map_fields` found."""

    fields: pd.DataFrame  # a row for each field, as in fields.csv
    areas: pd.DataFrame  # a row for each class, as in areas.csv
    confusion: pd.DataFrame | None  # labelled fields, by label and by cross-validated class
    sample: pd.DataFrame | None  # the fields drawn, as in sample.csv
    fit: MixtureFit
    statistics: GroupStatistics  # each field's count, mean and scatter
    notes: list[str]
    warnings: list[str]
    _grid: Grid
    _fields: Fields
    _preview: Preview
    _inputs: list[Path]

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """The areas as a readable table."""
        table = self.areas.dropna(axis=1, how="all").reset_index()
        columns = [
            [name, *("" if pd.isna(x) else FORMATS.get(name, "{}").format(x) for x in column)]
            for name, column in table.items()
        ]
        lines = [aligned([[*row, ""] for row in zip(*columns, strict=True)])]
        if self.confusion is not None:
            right, labelled = np.trace(self.confusion), self.confusion.sum(axis=None)
            lines.append(f"Cross-validation gets {right:,} of {labelled:,} labelled fields right.")
        return "\n\n".join(lines)

    def write(
        self, folder: str | os.PathLike[str], *, overwrite: bool = False, threads: int | None = None
    ) -> None:
        """Write all of the files, or none. Those already there are kept unless `overwrite`."""
        from ..plots import style
        from . import report

        check_free(Path(folder), overwrite, self._inputs, self.sample is not None)
        fields, names, count = self._fields, class_names(self.fit), Threads(threads).count
        place, table = (self._grid, fields.runs), self.fields.reset_index()

        def maps(draft: Path) -> None:
            codes, colours = table["code"].to_numpy(), style.colours(len(names))
            geotiff.write_classes(draft / "classes.tif", *place, codes, names, colours, count)
            if fields.segmented:
                geotiff.write(draft / "segments.tif", *place, fields.ids.to_numpy(np.uint32), count)
            if fields.parcels:
                fields.parcels.write(draft / "fields.gpkg", table)

        with quietly(), together(folder) as draft, ThreadPoolExecutor(1) as aside:
            job = aside.submit(maps, draft)  # GDAL lets go of the interpreter while it works
            write_csv(table, draft / "fields.csv")
            write_csv(self.areas.reset_index(), draft / "areas.csv")
            if self.sample is not None:
                write_csv(self.sample.reset_index(), draft / "sample.csv")
            self.fit.save(draft / "model.json")
            report.write(self, draft / "report.html")
            job.result()
            stale = set(OUTPUTS.split()) - set(os.listdir(draft))
        for name in stale:  # an earlier map's, which would contradict this one
            Path(folder, name).unlink(missing_ok=True)


def check_free(folder: Path, overwrite: bool, inputs: list[Path], sampling: bool) -> None:
    """Refuse to lose an input or a filled-in sample, and other files unless told to."""
    if folder.is_file() or not folder.resolve().parent.is_dir():
        raise ValueError(f"{folder} cannot be a folder. Give one in a folder that exists.")
    for path in (folder / name for name in [*OUTPUTS.split(), *["sample.csv"] * sampling]):
        if not path.exists():
            continue
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise ValueError(f"{path} is an input, and would be lost. Choose another folder.")
        if not overwrite:
            raise ValueError(f"{path} exists. Choose another folder, or pass `overwrite=True`.")
        if path.name == "sample.csv" and is_filled_in(path):
            raise ValueError(f"{path} has been filled in. Move it, or draw no new `sample`.")
