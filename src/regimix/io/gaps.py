"""The markers and codes that stand for a missing number."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .source import place

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", ".", "-", "--", "?"}
SPELLINGS = [form(text) for text in MISSING for form in (str.lower, str.upper, str.title)]


def without_codes(values: NDArray[np.float64], declared: Sequence[str]) -> NDArray[np.float64]:
    """Put NaN in place of the codes that are `declared` missing."""
    for code in declared:  # -999 also stands for -999,00
        values[values == pd.to_numeric(code.replace(",", "."), errors="coerce")] = np.nan
    return values


def marker_notes(found: Iterable[tuple[str, int, str]], declared: Sequence[str]) -> list[str]:
    """Of cells with their column and row, a note on the first that has each unusual marker."""
    unusual = MISSING - {"", "na", "nan", *(code.strip().lower() for code in declared)}
    notes = []
    for name, row, cell in found:
        if (marker := cell.strip().lower()) in unusual:
            unusual.remove(marker)
            notes.append(f"{place(name, row, cell)}; read every such cell as missing.")
    return notes
