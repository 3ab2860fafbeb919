"""hmmlearn's methods. Each builds an `HMM` from the attributes as they stand, and asks it."""

import sys
import warnings
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from ..arrays import Array, Floats, Integers
from ..fitting import FitWarning, HMMFit, fit_hmm, options
from ..models import HMM, chain, states
from ..parameters import checked, whole_number
from .attributes import Attributes
from .inputs import as_rows, as_seed, sequence_ids


class BaseHMM(Attributes):
    result_: HMMFit  # the last fit in full, with its standard errors
    _mirror: tuple[HMM, HMM] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """As with hmmlearn, a pickle holds none of the data."""
        kept = {"result_": self.result_.without_data()} if hasattr(self, "result_") else {}
        return vars(self) | kept | {"_kept": None, "_mirror": None}

    def fit(self, X: Any, lengths: Any = None) -> Self:
        X = as_rows(X)
        with warnings.catch_warnings(action="ignore", category=FitWarning):
            fit = fit_hmm(
                X,
                initial="free",
                sequences=sequence_ids(lengths, X),
                max_iter=whole_number(self.n_iter, "n_iter"),
                seed=0 if self.random_state is None else as_seed(self.random_state),
                progress=_say if self.verbose else None,
                _any_order=True,
                **self._fit_options(X),
            )
        self.result_ = fit
        self._adopt(fit)
        self.monitor_ = SimpleNamespace(converged=fit.converged, history=[fit.loglik], iter=1)
        if not fit.converged:  # other warnings are about standard errors, and stay in `result_`
            for sentence in fit.warnings:
                warnings.warn(sentence.replace("max_iter", "n_iter"), FitWarning, stacklevel=2)
        return self

    def score(self, X: Any, lengths: Any = None) -> float:
        """The log-likelihood."""
        X = as_rows(X)
        return self.model_.loglik(X, sequences=sequence_ids(lengths, X))

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Floats]:
        return self.score(X, lengths), self.predict_proba(X, lengths)

    def predict_proba(self, X: Any, lengths: Any = None) -> Floats:
        X = as_rows(X)
        return self.model_.smooth(X, sequences=sequence_ids(lengths, X))

    def predict(self, X: Any, lengths: Any = None) -> Integers:
        return self.decode(X, lengths)[1]

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, Integers]:
        """A path and its log density with X or, for "map", its expected number of right states."""
        X, algorithm = as_rows(X), algorithm or self.algorithm
        options.choice(algorithm, "algorithm", ["viterbi", "map"])
        if algorithm == "map":
            smoothed = self.predict_proba(X, lengths)
            return float(smoothed.max(axis=1).sum()), smoothed.argmax(axis=1)
        model = self._mirrored()  # of equally likely states we take the lower, hmmlearn the higher
        passes = model._passes(X, {"sequences": sequence_ids(lengths, X)})
        path, loglik = states.scored_path(passes, model._batch())
        loglik += passes.series.constant(model.emission)
        return float(loglik), np.subtract(model.n_states - 1, path, out=path)

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[Array, Integers]:
        model = self.model_
        if currstate is not None:
            if currstate not in range(model.n_states):
                raise ValueError(f"currstate must be from 0 to {model.n_states - 1}.")
            model = HMM(model.emission, model.transition, np.eye(model.n_states)[currstate])
        seed = as_seed(self.random_state if random_state is None else random_state)
        X, path = model.simulate(whole_number(n_samples, "n_samples"), seed)
        return np.require(as_rows(X), requirements="W"), path

    def aic(self, X: Any, lengths: Any = None) -> float:
        return -2 * self.score(X, lengths) + 2 * self._n_params()

    def bic(self, X: Any, lengths: Any = None) -> float:
        return -2 * self.score(X, lengths) + np.log(len(X)) * self._n_params()

    def get_stationary_distribution(self) -> Floats:
        return chain.stationary(checked(self.transmat_, "transmat_", "probability", 2))

    def _mirrored(self) -> HMM:
        """The model with its states in reverse order."""
        model = self.model_
        if self._mirror is None or self._mirror[0] is not model:
            emission = model.emission.with_table(model.emission.table[::-1])
            self._mirror = model, HMM(emission, np.flip(model.transition), np.flip(model.initial))
        return self._mirror[1]

    def _n_params(self) -> int:
        """As hmmlearn counts them: held values and zeros too."""
        return self.n_components**2 - 1 + self._n_emission_params(self.model_.emission)


def _say(task: str, share: float) -> None:
    print(task, file=sys.stderr)
