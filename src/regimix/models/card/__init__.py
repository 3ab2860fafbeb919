"""Passes on a CUDA card. Importing this needs the `cuda` extra.

The sweeps, seams and totals are the CPU's own, on CuPy arrays. Only the cut differs: a card has a
thread for each of some 100,000 blocks, and keeps their tiles from pass to pass.
"""

from .likelihood import on_card
from .passes import CardPasses

__all__ = ["CardPasses", "on_card"]
