"""The Markov-modulated Poisson process: events whose rate follows a hidden chain.

A row is an event, and its value is the gap to the next one. Its state is the chain's at that event.
"""

from .model import MMPP

__all__ = ["MMPP"]
