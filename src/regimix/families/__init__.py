"""Emission families, one to a file. They know no recursion."""

from .base import Family
from .categorical import Categorical
from .exponential import Exponential
from .independent import Independent
from .mvnormal import MVNormal
from .normal import Normal
from .poisson import Poisson

__all__ = ["Categorical", "Exponential", "Family", "Independent", "MVNormal", "Normal", "Poisson"]
