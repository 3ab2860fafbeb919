"""Refuse statistics that no rows could have given."""

import numpy as np
import pandas as pd

from ...arrays import Flags, Floats


def require_possible(ids: pd.Index, count: Floats, mean: Floats, scatter: Floats) -> None:
    def forbid(bad: Flags, reason: str) -> None:
        if bad.any():
            raise ValueError(f'Group "{ids[np.nonzero(bad)[0][0]]}" {reason}')

    forbid(ids.duplicated(), "stands twice. Merge its parts with GroupStatistics.merged.")
    whole = np.isfinite(count) & (count >= 0) & (count == count.round())
    forbid(~whole, "needs a count that is whole and not negative.")
    forbid(np.isinf(mean), "has an infinite mean. Use NaN for a column that it lacks.")
    advice = "Give the sum of (row - mean)(row - mean)', which is 0 for one row."
    forbid(~np.isfinite(scatter), f"has a scatter that is not finite. {advice}")
    squares = scatter.diagonal(axis1=1, axis2=2)
    rounding = 1e-13 * count[:, None] * np.nan_to_num(mean) ** 2
    forbid(squares < -rounding, f"has a negative sum of squares. {advice}")
    forbid((squares > rounding) & (count == 1)[:, None], f"has one row. {advice}")
    root = np.sqrt(abs(squares) + rounding)
    for a, (row, column) in enumerate(zip(scatter.T, scatter.mT.T, strict=True)):
        limit = root[:, a] * root.T
        impossible = (abs(row) > 1.001 * limit) | (abs(row - column) > 1e-3 * limit)
        forbid(impossible.T, f"has a scatter that no rows could give. {advice}")
