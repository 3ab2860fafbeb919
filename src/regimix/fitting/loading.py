"""Read a saved fit. Every later release must read every earlier version."""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..families.base import as_label
from ..inference.covariance import Estimate
from ..inference.intervals import Intervals
from ..models.custom import own_parameter
from . import options
from .storage import FORMAT, PLAIN, TEXTS, VERSION, typed
from .uncertainty import Uncertainty

# By name, so that one kind of fit need not wait for the imports of the others.
_CLASSES = {
    "hmm": (".hmm_result", "HMMFit"),
    "mixture": (".mixture", "MixtureFit"),
    "mmpp": (".mmpp", "MMPPFit"),
}
_COMPARED = {"loglik": float, "aic": float, "bic": float, "icl": float}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a fit that `Fit.save` wrote. The file is only data: nothing in it is run."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a whole saved fit. Make one with `fit.save` or `--save`.")
    if document.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"{path} has format version {document.get('version')!r}, but this release reads only "
            f"up to version {VERSION}. Upgrade regimix."
        )
    try:
        return _fit(_from_version_1(document) if document["version"] == 1 else document)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{path} is damaged: {problem}. Fit and save the model again.") from None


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
    fields |= {name: typed(document, name, kind) for name, kind in PLAIN.items()}
    fields |= {name: _texts(document, name) for name in TEXTS}
    model, columns = fields["model"], as_label(typed(document, "columns", list))
    if len(document["columns"]) != model.emission.n_columns:
        raise ValueError(f'"columns" must name {model.emission.n_columns} column(s)')
    places = {None, *range(model.emission.n_columns)}
    for design in getattr(model, "designs", ()):
        if any(known.column not in places for known in design.variables.values()):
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
