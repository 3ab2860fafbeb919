"""Emission families, one to a file. They know no recursion."""

from .base import Family
from .beta import Beta
from .binomial import Binomial
from .categorical import Categorical
from .custom import CustomFamily
from .exponential import Exponential
from .field_effect import FieldEffect
from .gamma import Gamma
from .independent import Independent
from .lognormal import LogNormal
from .mvnormal import MVNormal
from .negbinomial import NegBinomial
from .normal import Normal
from .poisson import Poisson
from .saved import family_from
from .student import Student
from .vonmises import VonMises
from .zero_inflated import ZeroInflated

__all__ = [
    "Beta",
    "Binomial",
    "Categorical",
    "CustomFamily",
    "Exponential",
    "Family",
    "FieldEffect",
    "Gamma",
    "Independent",
    "LogNormal",
    "MVNormal",
    "NegBinomial",
    "Normal",
    "Poisson",
    "Student",
    "VonMises",
    "ZeroInflated",
    "family_from",
]
