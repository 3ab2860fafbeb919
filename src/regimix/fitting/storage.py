"""Write a fit as versioned JSON, which `loading` reads."""

import json
import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ..atomic import replacing
from ..families.base import as_label

if TYPE_CHECKING:
    from .result import Fit

FORMAT, VERSION = "regimix fit", 2
PLAIN = {
    "loglik": int | float,
    "n": int,
    "n_params": int,
    "converged": bool,
    "is_likelihood": bool,
    "cov_type": str | None,
}
TEXTS = ("warnings", "notes", "missing_codes")


def write(fit: "Fit", path: str | os.PathLike[str]) -> None:
    uncertainty, table = fit._uncertainty.without_data(), fit.comparison
    estimate = uncertainty.estimate
    own = zip(estimate.parameters[: uncertainty.n_own], estimate.point, strict=False)
    document = {
        "format": FORMAT,
        "version": VERSION,
        fit.model.kind: fit.model.describe(),
        "columns": as_label(fit.columns),
        **{name: getattr(fit, name) for name in [*PLAIN, *TEXTS]},
        **fit._saved(),
        "own": {parameter.name: plain([value, *parameter.bounds]) for parameter, value in own},
        "status": estimate.status.tolist(),
        "cov": plain(estimate.cov),
        "df": plain(estimate.df),
        "intervals": [
            {"level": level, "asked": asked, "method": found.method, "ends": plain(found.ends)}
            for (level, asked), found in uncertainty.kept.items()
        ],
        "comparison": None if table is None else table.reset_index().to_dict("list"),
    }
    try:
        text = json.dumps(document, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"This fit cannot be saved: {error}. Use text or finite numbers as labels and column "
            "names, and fit again."
        ) from None
    with replacing(path) as handle:
        handle.write(text + "\n")


def plain(numbers: Any) -> Any:
    """Numbers as strict JSON holds them, which `np.array(..., dtype=float)` reverses."""
    array = np.asarray(numbers, dtype=float)
    spelled = np.array([None, "inf", "-inf"])[(array == math.inf) + 2 * (array == -math.inf)]
    return np.where(np.isfinite(array), array, spelled).tolist()


def typed(document: dict[str, Any], name: str, kind: Any) -> Any:
    if not isinstance(document[name], kind):
        raise ValueError(f'"{name}" has the wrong type')
    return document[name]
