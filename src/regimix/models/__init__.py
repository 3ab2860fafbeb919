"""Models: from parameters to kernel inputs, and from totals to scores and EM steps."""

from .hmm import HMM

__all__ = ["HMM"]
