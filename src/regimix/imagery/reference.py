"""The random sample of fields whose true class someone finds out. Intervals rest on it alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Array, Floats, Integers
from ..io import AbsentColumnError, read_columns
from .fields import Fields, some
from .training import as_labels

DESIGNS = ("simple", "stratified")
LARGE = -1  # the stratum of the largest fields
_FEWEST = 10  # fields in a sample


@dataclass(frozen=True)
class Reference:
    positions: Integers  # among the fields
    truth: Array  # each one's class
    stratum: Integers
    sizes: Floats  # the fields in each stratum

    @property
    def design(self) -> str:
        return DESIGNS[len(self.sizes) > 1]

    @classmethod
    def read(
        cls,
        path: Path,
        design: str | None,
        fields: Fields,
        missing: Sequence[str],
        notes: list[str],
    ) -> "Reference":
        if np.isnan(fields.hectares).any():
            raise ValueError("The scene is not georeferenced. Give its `pixel_size` for areas.")
        table = _table(path, design, fields.population, notes)
        positions = fields.find(table["field"], path)
        truth = as_labels(table["reference"], missing, notes)
        if len(blank := table["field"][pd.isna(truth)]):
            raise ValueError(
                f"{path} has no reference class for some fields ({some(blank)}). "
                'Leaving them out would bias the areas. Fill them in, if need be with "unknown".'
            )
        if not fields.extent[positions].all():
            raise ValueError(f"{path} lists a field that has no area. Sample only those that have.")
        check_size(len(table), fields.population)
        stratum = pd.factorize(table["stratum"], use_na_sentinel=False)[0]
        stated, counts = table["stratum_fields"].groupby(stratum), np.bincount(stratum)
        sizes = stated.max().to_numpy(float)
        if (stated.min() != sizes).any() or sizes.sum() != fields.population:
            raise ValueError(
                f"The strata of {path} do not add up to this map's {fields.population:,} "
                "fields. Use the fields that the sample was drawn from, and all of its rows."
            )
        if ((counts < np.minimum(sizes, 2)) | (counts > sizes)).any():
            raise ValueError(f"{path} needs from two fields to all of them in each stratum.")
        reference = cls(positions, truth, stratum, sizes)
        if design not in (None, reference.design):
            raise ValueError(
                f"The strata of {path} make it a {reference.design} sample. Drop `design`."
            )
        return reference


def draw(
    size: int, stratum: Integers, area: Floats, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Positions drawn without replacement from the fields that have area, and their strata's sizes.

    Each stratum gets two fields, and a share of the rest by its area.
    """
    frame = np.flatnonzero(area)
    check_size(size, len(frame))
    stratum = np.unique(stratum[frame], return_inverse=True)[1]
    sizes, weight = np.bincount(stratum), np.bincount(stratum, area[frame])
    counts = np.minimum(sizes, 2)
    if counts.sum() > size:
        raise ValueError(
            f'{len(sizes)} strata need a `sample` of {counts.sum()}, or design="simple".'
        )
    for _ in range(size - counts.sum()):
        counts[np.argmax(weight / (counts + 0.5) * (counts < sizes))] += 1
    drawn = [
        rng.choice(np.flatnonzero(stratum == h), n, replace=False) for h, n in enumerate(counts)
    ]
    chosen = np.sort(np.concatenate(drawn))
    return frame[chosen], sizes[stratum[chosen]]


def strata(code: Integers, area: Floats, size: int) -> Integers:
    """The map's classes, and a stratum for the few fields too large to leave to chance."""
    largest = np.argsort(-area, stable=True)[: size // 4]
    stratum = code.copy()
    stratum[largest[area[largest] > area.sum() / size]] = LARGE
    return stratum


def check_size(size: int, population: int) -> None:
    if not min(_FEWEST, population) <= size <= population:
        raise ValueError(
            f"The sample has {size:,} fields, and the map {population:,}. It needs at least "
            f"{min(_FEWEST, population)}, and at most all; 40 or more give useful intervals."
        )


def is_filled_in(path: Path) -> bool:
    """Whether a file may hold somebody's field work."""
    try:
        return bool(read_columns(path, labels=["reference"])[0]["reference"].notna().any())
    except ValueError:
        return True


def _table(path: Path, design: str | None, population: int, notes: list[str]) -> pd.DataFrame:
    table, guesses = read_columns(path, labels=["field", "reference"])
    notes += guesses
    try:
        strata = read_columns(path, labels=["field", "stratum"], numbers=["stratum_fields"])[0]
        return table.join(strata[["stratum", "stratum_fields"]])
    except AbsentColumnError:
        if design == "simple":
            return table.assign(stratum=0, stratum_fields=population)
    raise ValueError(
        f'{path} does not say how it was drawn. State design="simple" if every field had the same '
        "chance. For a stratified sample, add the columns stratum and stratum_fields (how many "
        "fields that stratum has). Fields that were chosen by hand give no interval."
    )
