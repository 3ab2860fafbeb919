"""Have formulaic work out a formula's terms."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import FormulaicError
from formulaic.materializers import PandasMaterializer
from formulaic.transforms import C

from .expressions import MATHS, MOST_TERMS, Input
from .syntax import expanded, parsed, require_few


def evaluated(
    text: str, inputs: Mapping[Input, pd.Series], levels: dict[str, Any], states: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """formulaic's model matrix, and the values of the factors that have `levels`."""
    operands = {name for factor in parsed(text).factors.values() for name in factor.operands}
    for name in operands & {one.name for one, x in inputs.items() if _has_text(x)}:
        raise ValueError(
            f'"{text}" does arithmetic on column "{name}", which holds labels. Convert the column.'
        )
    frame = pd.DataFrame({one.name: inputs.get(Input(one.name), x) for one, x in inputs.items()})

    def lag(column: pd.Series, steps: int = 1) -> pd.Series:
        return inputs[Input(column.name, steps)]

    def counted(factors: list[Any], **options: Any) -> Any:
        """Refuse an interaction's columns before they are made."""
        counts.append(math.prod(map(len, factors)))
        require_few(text, sum(counts))
        return multiply(factors, **options)

    materializer, counts = (
        PandasMaterializer(frame, MATHS | {"C": _factor, "lag": lag}),
        list[int](),
    )
    multiply, materializer._get_columns_for_term = materializer._get_columns_for_term, counted
    spec = ModelSpec(
        formula=expanded(text),
        output="numpy",
        na_action="ignore",
        transform_state=_restored(states),
        encoder_state={name: (None, {"categories": known}) for name, known in levels.items()},
    )
    try:
        with warnings.catch_warnings(action="ignore"):  # each has an error of ours
            matrix = materializer.get_model_matrix(spec)
    except (FormulaicError, TypeError, ValueError) as error:
        if sum(counts) > MOST_TERMS:
            raise
        raise ValueError(
            f'The formula "{text}" failed on this data: {error} Check the formula, '
            "and the types of its columns."
        ) from None
    return matrix, {name: materializer.factor_cache[name].values for name in levels}


def _has_text(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and np.asarray(column).dtype.kind == "O"


def _factor(values: Any, *arguments: Any, **options: Any) -> Any:
    """formulaic's C, with levels such as 2 rather than 2.0."""
    if (count := len(pd.unique(values))) > MOST_TERMS:
        raise ValueError(f"a factor has {count:,} levels, and the limit is {MOST_TERMS}.")
    whole = values.dtype.kind == "f" and (values % 1 == 0).all()
    return C(values.astype(int) if whole else values, *arguments, **options)


def _restored(state: Any) -> Any:
    """Transforms keep arrays, and `poly` keeps dicts by degree."""
    if isinstance(state, dict):
        return {int(key) if key.isdecimal() else key: _restored(x) for key, x in state.items()}
    return np.array(state) if isinstance(state, list) else state
