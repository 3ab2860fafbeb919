"""Mixtures in which a whole group of rows shares one class."""

from .model import Mixture
from .statistics import GroupStatistics, Moments

__all__ = ["GroupStatistics", "Mixture", "Moments"]
