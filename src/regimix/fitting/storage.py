"""A fit's fields as versioned JSON. Every later release must read every earlier version."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..atomic import replacing
from ..families.base import as_label
from ..models import HMM, points

_FORMAT, _VERSION = "regimix fit", 1
_PLAIN = {"loglik": float, "n": int, "n_params": int, "converged": bool, "warnings": list}


def write(fields: dict[str, Any], path: str | os.PathLike[str]) -> None:
    cov = fields["_cov"]
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "hmm": fields["model"].describe(),
        "columns": as_label(fields["columns"]),
        "sequence_column": as_label(fields["sequence_column"]),
        "missing_codes": fields["missing_codes"],
        "block": fields["block"],
        **{name: fields[name] for name in _PLAIN},
        "status": fields["_status"],
        "cov": [[None if math.isnan(x) else x for x in row] for row in cov.tolist()],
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


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a whole saved fit. Make one with `fit.save` or `--save`.")
    if document.get("version") != _VERSION:
        raise ValueError(
            f"{path} has format version {document.get('version')!r}, but this release reads only "
            f"version {_VERSION}. Upgrade regimix."
        )
    try:
        return _fields(document)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{path} is damaged: {problem}. Fit and save the model again.") from None


def _fields(document: dict[str, Any]) -> dict[str, Any]:
    model = HMM.from_description(document["hmm"])
    for name, kind in {**_PLAIN, "block": int | None, "columns": list}.items():
        if not isinstance(document[name], (int, float) if kind is float else kind):
            raise ValueError(f'"{name}" has the wrong type')
    for name in ("status", "warnings", "missing_codes"):
        texts = document[name]
        if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
            raise ValueError(f'"{name}" must list text')
    cov = np.array(document["cov"], dtype=float)
    size = len(points.parameters(model.emission, model.n_states))
    if cov.shape != (size, size) or len(document["status"]) != size:
        raise ValueError(f'"cov" and "status" must cover {size} parameters')
    if document["n"] < 1 or (cov.diagonal() < 0).any():
        raise ValueError('"n" and the variances in "cov" must be positive')
    if len(document["columns"]) != model.emission.n_columns:
        raise ValueError(f'"columns" must name {model.emission.n_columns} column(s)')
    return {
        "model": model,
        "columns": as_label(document["columns"]),
        "sequence_column": as_label(document["sequence_column"]),
        **{name: document[name] for name in [*_PLAIN, "block"]},
        "missing_codes": tuple(document["missing_codes"]),
        "_status": tuple(document["status"]),
        "_cov": cov,
    }
