"""A fit as versioned JSON. Every later release must read every earlier version."""

import json
import math
import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..atomic import replacing
from ..families.base import as_label
from ..inference.covariance import Estimate
from ..inference.intervals import Intervals
from ..models.custom import own_parameter
from . import options
from .uncertainty import Uncertainty

if TYPE_CHECKING:
    from .result import Fit

_FORMAT, _VERSION = "regimix fit", 2
_CLASSES = {
    "hmm": (".hmm_result", "HMMFit"),
    "mixture": (".mixture", "MixtureFit"),
    "mmpp": (".mmpp", "MMPPFit"),
}
_PLAIN = {
    "loglik": int | float,
    "n": int,
    "n_params": int,
    "converged": bool,
    "is_likelihood": bool,
    "cov_type": str | None,
}
_COMPARED = {"loglik": float, "aic": float, "bic": float, "icl": float}
_TEXTS = ("warnings", "notes", "missing_codes")


def write(fit: "Fit", path: str | os.PathLike[str]) -> None:
    uncertainty, table = fit._uncertainty.without_data(), fit.comparison
    estimate = uncertainty.estimate
    own = zip(estimate.parameters[: uncertainty.n_own], estimate.point, strict=False)
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        fit.model.kind: fit.model.describe(),
        "columns": as_label(fit.columns),
        **{name: getattr(fit, name) for name in [*_PLAIN, *_TEXTS]},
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


def load(path: str | os.PathLike[str]) -> Any:
    """Read a fit that `Fit.save` wrote. The file is only data: nothing in it is run."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a whole saved fit. Make one with `fit.save` or `--save`.")
    if document.get("version") not in range(1, _VERSION + 1):
        raise ValueError(
            f"{path} has format version {document.get('version')!r}, but this release reads only "
            f"up to version {_VERSION}. Upgrade regimix."
        )
    try:
        return _fit(_from_version_1(document) if document["version"] == 1 else document)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{path} is damaged: {problem}. Fit and save the model again.") from None


def plain(numbers: Any) -> Any:
    """Numbers as strict JSON holds them, which `np.array(..., dtype=float)` reverses."""
    array = np.asarray(numbers, dtype=float)
    spelled = np.array([None, "inf", "-inf"])[(array == math.inf) + 2 * (array == -math.inf)]
    return np.where(np.isfinite(array), array, spelled).tolist()


def typed(document: dict[str, Any], name: str, kind: Any) -> Any:
    if not isinstance(document[name], kind):
        raise ValueError(f'"{name}" has the wrong type')
    return document[name]


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held only hidden Markov models, with errors from the observed information."""
    exact = document["block"] is None
    return document | {
        "is_likelihood": exact,
        "cov_type": "observed" if exact and document["converged"] else None,
        "notes": [],
        "own": {},
        "df": ["inf"] * len(document["status"]),
        "intervals": [],
        "comparison": None,
    }


def _fit(document: dict[str, Any]) -> Any:
    module, name = _CLASSES[next((kind for kind in _CLASSES if kind in document), "model")]
    result = getattr(import_module(module, __package__), name)
    fields = result._restored(document)
    fields |= {name: typed(document, name, kind) for name, kind in _PLAIN.items()}
    fields |= {name: _texts(document, name) for name in _TEXTS}
    model, columns = fields["model"], as_label(typed(document, "columns", list))
    if len(document["columns"]) != model.emission.n_columns:
        raise ValueError(f'"columns" must name {model.emission.n_columns} column(s)')
    for design in getattr(model, "designs", ()):
        if {known.column for known in design.variables.values()} - {
            None,
            *range(len(document["columns"])),
        }:
            raise ValueError(f'"{design.formula}" reads a column that the model lacks')
    if (table := document["comparison"]) is not None:
        _texts(table, "warnings")
        fields["comparison"] = pd.DataFrame(table).astype(_COMPARED).set_index(next(iter(table)))
    fields["missing_codes"] = tuple(fields["missing_codes"])
    return result(**fields, columns=columns, _uncertainty=_uncertainty(document, model))


def _uncertainty(document: dict[str, Any], model: Any) -> Uncertainty:
    own = {name: np.array(numbers, dtype=float) for name, numbers in document["own"].items()}
    parameters = [own_parameter(name, *row[1:]) for name, row in own.items()] + model.parameters()
    point = np.concatenate([[row[0] for row in own.values()], model.point])
    cov, df = (np.array(document[name], dtype=float) for name in ("cov", "df"))
    status, size = np.array(_texts(document, "status")), len(point)
    if cov.shape != (size, size) or not status.shape == df.shape == (size,):
        raise ValueError(f'"cov", "df" and "status" must cover {size} parameters')
    if document["n"] < 1 or (cov.diagonal() < 0).any():
        raise ValueError('"n" and the variances in "cov" must be positive')
    shape = 2, size + len(model.derived_parameters())
    kept = {
        (item["level"], item["asked"]): Intervals(
            np.array(item["ends"], dtype=float).reshape(shape), typed(item, "method", str)
        )
        for item in document["intervals"]
    }
    for found in kept.values():
        options.choice(found.method, '"method"', ["wald", "profile", "mixed", "bootstrap"])
    estimate = Estimate(parameters, point, cov, status, df)
    return Uncertainty(model, estimate, document["converged"], kept=kept)


def _texts(document: dict[str, Any], name: str) -> list[str]:
    texts = document[name]
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        raise ValueError(f'"{name}" must list text')
    return texts
