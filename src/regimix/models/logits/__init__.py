"""Hidden Markov models whose moves depend on covariates, by multinomial logit."""

from .layout import LogitLayout
from .likelihood import LogitLikelihood
from .model import LogitHMM
from .moves import Moves

__all__ = ["LogitHMM", "LogitLayout", "LogitLikelihood", "Moves"]
