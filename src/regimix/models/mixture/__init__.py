"""Mixtures in which a whole group of rows shares one class."""

from .statistics import GroupStatistics, Moments

__all__ = ["GroupStatistics", "Moments"]
