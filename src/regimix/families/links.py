"""The scales on which a parameter is linear in its covariates."""

import numpy as np

from ..arrays import Floats
from ..kernels.predictors import LEAST, SUREST
from ..parameters import Parameter


def link_of(parameter: Parameter) -> str:
    return {"real": "identity", "unit": "logit"}.get(parameter.support, "log")


def to_link(link: str, values: Floats) -> Floats:
    if link == "identity":
        return values
    with np.errstate(divide="ignore"):
        logs = np.log(values) - (np.log1p(-values) if link == "logit" else 0.0)
    return logs.clip(LEAST, SUREST if link == "logit" else -LEAST)


def from_link(link: str, predictors: Floats) -> Floats:
    if link == "identity":
        return predictors
    odds = np.exp(predictors.clip(LEAST, SUREST if link == "logit" else -LEAST))
    return odds / (1 + odds) if link == "logit" else odds
