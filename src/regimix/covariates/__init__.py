"""From formulas and a frame to columns of numbers. It knows no family and no model."""

from .coefficients import Coefficient
from .design import Design
from .table import Covariates

__all__ = ["Coefficient", "Covariates", "Design"]
