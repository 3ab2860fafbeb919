"""How much of a maximum's height may be luck."""

import numpy as np

from ..arrays import Floats
from ..covariates import Coefficient
from ..covariates.syntax import INTERCEPT
from ..families import Family

_FEW_ROWS = 10  # for each column: so few rows can lie close together by chance


def luck_of_narrow_states(family: Family, tables: Floats, weight: Floats) -> Floats:
    """A state of few rows that is much narrower than the others loses three rows' credit.

    `weight` is that of each entry of the `tables` (models, r, k).
    """
    if weight.min() >= _FEW_ROWS * (family.n_columns + len(family.entries) / 2):
        return np.zeros(len(tables))
    spread_by = [entry.support != "unit" for entry in family.entries]  # not a mass at zero
    rows, width = (weight * spread_by).max(axis=-1), family.log_width(tables)
    narrowing = np.maximum(width.max(axis=-1, keepdims=True) - width - family.n_columns, 0.0)
    slopes = sum(isinstance(e, Coefficient) and e.key != (INTERCEPT,) for e in family.entries)
    per_column = rows / (family.n_columns + slopes / 2)  # each slope can pass through one more row
    lucky = np.minimum(rows, 3 * family.n_columns + slopes)
    return np.vecdot(narrowing, np.where(per_column < _FEW_ROWS, lucky, 0.0))
