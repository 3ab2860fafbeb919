"""hmmlearn's three main classes: `from regimix import estimators as hmm`."""

from .emissions import CategoricalHMM, GaussianHMM, PoissonHMM

__all__ = ["CategoricalHMM", "GaussianHMM", "PoissonHMM"]
