"""The map's report, as one HTML file."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..report import page
from . import pictures
from .result import FORMATS, FieldMap

_LISTED = 10  # fields


def write(result: FieldMap, path: Path) -> None:
    fields, areas, grid = result.fields, result.areas, result._grid
    facts = {
        "Scene": f"{grid.width:,} × {grid.height:,} pixels",
        "Bands": len(result.fit.columns),
        "Fields": f"{len(fields):,}",
        "Classified": f"{np.count_nonzero(fields['code']):,}",
        "Classes": result.fit.model.n_classes,
    }
    shown = ", ".join(result._preview.bands)
    odd = fields.nlargest(_LISTED, "outlier").dropna(subset="outlier")
    page.write(
        path,
        "Field map",
        page.facts(facts),
        page.notices(result.warnings, [note.replace("`", "") for note in result.notes]),
        page.section(
            "Map",
            page.figure(
                pictures.scene_and_map(result),
                f"The scene, with {shown} as red, green and blue, and each field's class.",
            ),
        ),
        page.section("Areas", page.table(areas.dropna(axis=1, how="all"), FORMATS)),
        page.section(
            "Class signatures",
            page.figure(
                pictures.signatures(result),
                "The median field of each class, in a ribbon that holds the middle half of them. "
                "Below, each band is measured from its median over all fields, in their sd.",
            ),
        ),
        *([] if result.confusion is None else [_accuracy(result.confusion)]),
        page.section(
            "Fields to check",
            page.paragraph(
                "These fields are the least like their class. If the model holds, one field in 100 "
                "has an outlier score above 2, and one in 1,000 above 3."
            ),
            page.table(
                odd[["class", "probability", "outlier", "pixels"]],
                {"probability": "{:.2f}", "outlier": "{:.1f}", "pixels": "{:,}"},
            ),
        ),
    )


def _accuracy(confusion: pd.DataFrame) -> page.Html:
    right, labelled = np.diag(confusion), confusion.sum(axis=1)
    return page.section(
        "Confusion matrix",
        page.paragraph(
            "Each labelled field was classified by a model that had not seen its label, and "
            f"{right.sum():,} of {labelled.sum():,} are right. "
            "Rows are labels and columns are those classes. The figures hold for the whole map "
            "only if the labelled fields are typical of it."
        ),
        page.table(confusion.assign(**{"% right": 100 * right / labelled}), {"% right": "{:.0f}"}),
    )
