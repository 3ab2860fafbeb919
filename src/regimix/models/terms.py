"""Give a series its formulas' terms, and settle what a missing covariate means.

A covariate may be missing where nothing depends on it. It may also be missing where a lag reaches
no value, and in the first rows of every sequence, as a lagged column is. Observations there count
as missing, so the fit is conditional on them. Anywhere else it is refused.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Flags, Floats, Integers
from ..covariates import Covariates, Design
from ..covariates.window import Window
from ..data import Column
from .series import Series

_MUCH = 0.25  # leaving out a larger share of the rows earns a warning


def renamed(columns: list[Column], series: Series, designs: Iterable[Design]) -> list[Column]:
    """The data's columns, and those that formulas read back, under the names that they know."""
    fed = {
        name: v.column for d in designs for name, v in d.variables.items() if v.column is not None
    }
    return [*columns, *(replace(series.source[c], name=name) for name, c in fed.items())]


def timed(covariates: Covariates, series: Series) -> Covariates:
    return replace(covariates, bounds=series.bounds, slots=series.timeline.slots)


def with_terms(
    series: Series,
    covariates: Covariates,
    emitting: Sequence[tuple[int, Design]],
    driving: Design | None,
    matrices: Mapping[str, Floats],
) -> Series:
    """`matrices` holds each formula's terms. The series is then ready to be encoded."""
    skipped, notes, warnings = np.zeros(len(covariates), dtype=bool), list[str](), list[str]()
    if driving is not None:
        known = ~np.isnan(matrices[driving.formula][0])
        if not known.all():
            seen = np.any([pd.notna(column.values) for column in series.source], axis=0)
            last = np.isin(series.as_ours(np.arange(len(known))), series.bounds[1:] - 1)
            covariates.require(driving, seen & ~known & ~last)
            skipped = covariates.position < covariates.position[known].min(initial=len(series))
        drivers, n_borrowed = _drivers(series, driving, matrices[driving.formula])
        series = replace(series, drivers=drivers)
        notes += [
            f'{n_borrowed:,} move(s) lack the covariates of "{driving.formula}", and take those of '
            "the latest row that has them."
        ] * bool(n_borrowed)

    source, lost = with_sizes(series.source, covariates, emitting, matrices, skipped)
    if len(lost):
        designs = [design for _, design in emitting] + ([driving] if driving else [])
        lacking = {
            str(one) for d in designs for one in d.inputs if covariates.lacks(one, lost).any()
        }
        (warnings if len(lost) > _MUCH * len(covariates) else notes).append(
            f"Left out {len(lost):,} row(s) in which {' or '.join(sorted(lacking))} is missing, "
            f"such as {covariates.place(lost[0])}. Compare only fits that use the same rows."
        )
    old = series.timeline
    timeline = replace(old, notes=(*old.notes, *notes), warnings=(*old.warnings, *warnings))
    return replace(series, source=source, covariates=covariates, timeline=timeline)


def with_sizes(
    source: list[Column],
    covariates: Covariates,
    emitting: Sequence[tuple[int, Design]],
    matrices: Mapping[str, Floats],
    skipped: Flags = False,
) -> tuple[list[Column], Integers]:
    """The columns with their families' terms, and the rows in which that cost an observation."""
    seen = np.array([pd.notna(column.values) for column in source])
    lost = seen & skipped
    for c, design in emitting:
        lost[c] |= seen[c] & np.isnan(matrices[design.formula][0])
        covariates.require(design, lost[c])
    empty = ~(seen & ~lost).any(axis=0)
    sizes = source[0].sizes | {
        d.formula: _blanked(matrices[d.formula], empty).T for _, d in emitting
    }
    columns = [_without(y, rows, sizes) for y, rows in zip(source, lost, strict=True)]
    return columns, np.flatnonzero(lost.any(axis=0))


def at_one_step(
    emitting: Sequence[tuple[int, Design]], window: Window, source: list[Column]
) -> list[Column]:
    """`with_terms` for a stream's new row, which is the window's step 0."""
    for one in (one for _, design in emitting for one in design.inputs if one.lag < 0):
        raise ValueError(f"A stream cannot know {one}, which is yet to come. Use `filter`.")
    window.observe(0, [column.values for column in source])
    seen = any(pd.notna(column.values[0]) for column in source)
    for name, known in window.variables.items():
        if seen and known.column is None and pd.isna(window.cells[name][0, -1]):
            raise ValueError(f'The covariate "{name}" is missing here. Give it in `data=`.')
    sizes = {d.formula: window.terms(d, 0, 1, strict=False)[:, 0].T for _, d in emitting}
    lost = {c for c, design in emitting if np.isnan(sizes[design.formula]).any()}
    return [_without(y, np.array([c in lost]), y.sizes | sizes) for c, y in enumerate(source)]


def _drivers(series: Series, design: Design, matrix: Floats) -> tuple[list[Floats], int]:
    """The terms for the move out of each of our rows, and how many moves borrow earlier ones."""
    columns = [series.laid_out(x) for x in matrix]
    if not (unknown := np.isnan(columns[0])).any():
        return columns, 0
    sequence = np.arange(len(series.bounds) - 1).repeat(np.diff(series.bounds))
    frame = pd.DataFrame(np.transpose(columns)).groupby(sequence).ffill()
    borrowed = unknown & frame[0].notna().to_numpy()
    borrowed[series.bounds[1:] - 1] = False
    means = dict(enumerate(design.mean[design.has_intercept :]))
    filled = frame.groupby(sequence).bfill().fillna(means)
    return list(filled.to_numpy().T.copy()), int(borrowed.sum())


def _blanked(matrix: Floats, empty: Flags) -> Floats:
    """A row that shows nothing must not count as observed for its terms."""
    return np.where(empty, np.nan, matrix) if pd.notna(matrix[0, empty]).any() else matrix


def _without(column: Column, rows: Flags, sizes: dict[str, Floats]) -> Column:
    values = column.values
    if rows.any():
        values = np.where(
            rows, np.nan, values if values.dtype.kind in "iuf" else values.astype(object)
        )
    return replace(column, values=values, sizes=sizes)
