"""Mixtures in which a whole group of rows shares one class."""

from .model import Mixture
from .moments import Moments
from .statistics import GroupStatistics

__all__ = ["GroupStatistics", "Mixture", "Moments"]
