"""From what the user passes, in memory or stored, to `Grouped` data or its statistics."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engines import Threads
from ...families import Family, MVNormal
from ...families.field_effect import FieldEffect
from ...stored import Shares, as_stored, shares
from .data import Grouped, sample_size
from .moments import Moments
from .statistics import GroupStatistics
from .stored_data import StoredData


def read(y: Any, groups: Any, engine: Threads, labels: Any = None, **sizes: Any) -> Grouped:
    """Data that is no larger than a sample, or than one local share, is simply loaded."""
    given = {"groups": groups, **sizes}
    source = Shares.of(y, engine, labels=None if isinstance(labels, Mapping) else labels, **given)
    if source is None:
        return Grouped.read(y, engine=engine, **{name: loaded(x) for name, x in given.items()})
    data = StoredData(source, engine)
    is_small = isinstance(source.engine, Threads) and source.n_cells <= shares.SHARE_CELLS
    is_small |= data.n_rows <= sample_size(max(source.n_cells // max(data.n_rows, 1), 1))
    return data.in_memory("", "") if is_small else data


def loaded(option: Any) -> Any:
    """What goes with rows that are in memory may itself be stored."""
    stored = None if np.isscalar(option) else as_stored(option)
    return option if stored is None else stored.read(slice(0, len(stored)))


def statistics_of(
    y: Any, groups: Any, family: str | None, engine: Threads, sizes: dict[str, Any]
) -> GroupStatistics:
    if groups is None:
        raise ValueError("Give `groups` one value per row, such as frame['name'].")
    data = read(y, groups, engine, **sizes)
    if not sizes and (family is None or Family.named(family) in (MVNormal, FieldEffect)):
        assert data.statistics is not None
        return data.statistics
    if family is None or not Family.named(family).degree:
        raise ValueError(
            f"The family {family!r} has no count, mean and scatter that suffice. Name one such "
            'as "poisson" or "gamma", or fit the rows.'
        )
    form, name = data.roughly_fitted(Family.named(family).pooled), data.names[0]

    def of_terms(part: Any) -> GroupStatistics:
        encoded = form.encode(form.pick(part.columns))
        encoded.append(np.where(np.isnan(encoded[0]), np.nan, form.data_terms(encoded)))
        moments = Moments(len(part.ids), len(encoded))
        moments.add(part.codes, encoded, part.engine)
        return moments.statistics(part.ids, None if name is None else [name])

    statistics = data.reduced(of_terms)
    vars(statistics)["family"] = form
    return statistics
